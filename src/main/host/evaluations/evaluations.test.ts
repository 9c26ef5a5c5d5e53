import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readEvaluation } from '../../../evaluation/scoring/files/read.ts';
import { openRunStore, startRun } from '../../../evaluation/scoring/run.ts';
import { variantOf } from '../../../evaluation/scoring/variant.ts';
import { openConfig } from '../../../workspace/config.ts';
import { firstOf, loomHost, mockModel } from '../loom/test-support/loom-host.ts';
import { testHost, testWorkspace } from '../test-support/test-host.ts';

const name = 'sorting';

function withCases(workspace, csv: string) {
  const folder = join(workspace.root, 'evals');
  mkdirSync(folder);
  writeFileSync(
    join(folder, 'sorting.yaml'),
    '# Mine.\nagent: Triage\ncases: sorting.csv\nscorers: [{ type: equals, field: category }]\nthreshold: 0.5\n',
  );
  writeFileSync(join(folder, 'sorting.csv'), csv);
  return (file: string) => readFileSync(join(folder, file), 'utf8');
}

test('cases and settings are edited in their own files, and never over a change made elsewhere', async () => {
  const workspace = testWorkspace();
  const read = withCases(workspace, 'Input;Target\n1042;billing\n"{""price"": 10.0}";other\n');
  const { evaluations } = (await testHost(workspace)).api;
  const { cases } = evaluations;
  const [first, second] = (await cases.page({ name })).rows;
  expect([first.inputs, second.inputs]).toEqual([['"1042"'], ['{"price":10.0}']]);

  await cases.replace({ name, id: first.id, before: first, after: { ...first, target: '"shipping"' } });
  await expect(cases.replace({ name, id: first.id, before: first })).rejects.toMatchObject({
    code: 'changed_elsewhere',
  });
  await expect(cases.add({ name, case: second })).rejects.toThrow('That is case 2 of sorting already.');
  const upload = (text) => cases.import({ name, fileName: 'more.jsonl', base64: btoa(text) });
  expect(await upload('{"input":"1042","target":"shipping"}\n{"input":"Hi","target":"other"}')).toEqual({
    added: 1,
    known: 1,
  });
  await expect(upload('{"input":"Fine"}\n{')).rejects.toMatchObject({
    info: { where: { file: 'more.jsonl', line: 2 } },
  });
  expect(read('sorting.csv')).toBe('Input;Target\n1042;shipping\n"{""price"": 10.0}";other\nHi;other\n');
  expect(await cases.page({ name, search: 'OTHER', offset: 1 })).toMatchObject({
    total: 2,
    rows: [{ number: 3 }],
  });

  // A case that is removed and put back keeps an id of the user's own, by which runs are compared.
  await upload('{"id":"refund","input":"Refund me"}');
  for (const [at, kept] of [
    [3, 'refund'],
    [2, undefined],
  ] as const) {
    const before = (await cases.page({ name })).rows[at];
    const { ownId } = await cases.replace({ name, id: before.id, before });
    await cases.add({ name, case: before, id: ownId });
    expect([ownId, (await cases.page({ name })).rows[3].id]).toEqual([kept, before.id]);
  }

  await evaluations.editSettings({ name, changes: { repeat: 2 }, unset: ['threshold'] });
  expect(read('sorting.yaml')).toMatch(/^# Mine\.\n.*\]\nrepeat: 2\n$/s);
  writeFileSync(join(workspace.root, 'evals', 'sorting.csv'), 'nothing;here\n');
  expect(await evaluations.list()).toMatchObject([{ name, error: { code: 'no_header' } }]);
});

test('a run is followed, cancelled, resumed, marked and scored again, whichever process began it', async () => {
  const workspace = testWorkspace('Triage');
  withCases(workspace, 'input,target\nSteady,billing\nWavering,billing\nSlow,shipping\n');
  const { api, agents, useModel } = await loomHost(workspace);
  const { runs, results, cases } = api.evaluations;
  let [isSlow, wavered] = [true, 0];
  const model = await mockModel(({ messages }) => {
    const ticket = messages.at(-1).content;
    if (ticket === 'Slow' && isSlow) return undefined;
    return { text: ticket === 'Wavering' && wavered++ === 0 ? 'other' : 'billing' };
  });
  await useModel(model);
  const latest = (done) => firstOf<any>(runs.watch({ name }), ([run]) => run && done(run));
  const matrix = (filter) => firstOf<any>(results.watchMatrix({ runs: [1], filter }), () => true);

  // A store of its own stands for the command line's.
  const seen = firstOf<any>(runs.watchRunning(), ([run]) => run?.finished === 4);
  using store = openRunStore(workspace);
  const [config, evaluation] = [openConfig(workspace), readEvaluation(workspace, name)];
  const { id, ended } = await startRun({
    store,
    config,
    evaluation,
    variant: variantOf(config, evaluation),
    overrides: { repeat: 2 },
  });
  await seen;
  await runs.cancel({ id });
  expect(await ended).toMatchObject({ status: 'cancelled', finished: 4, planned: 6 });
  expect((await matrix('all')).rows.map(({ cells }) => cells[0]?.outcome)).toEqual([
    'passed',
    'flaky',
    undefined,
  ]);

  isSlow = false;
  await runs.resume({ id });
  await latest(({ status }) => status === 'done');
  expect((await matrix('all')).counts).toMatchObject({ all: 3, failing: 2, flaky: 1 });
  const [{ caseId, cells }] = (await matrix('flaky')).rows;
  expect(cells).toMatchObject([{ passes: 1, tries: 2, line: 'category: other' }]);

  const key = { run: id, caseId, repeat: cells[0].repeat };
  await results.mark({ ...key, mark: { passed: true } });
  const { threads, result } = await firstOf<any>(results.watch(key), () => true);
  expect(result.mark).toEqual({ passed: true });
  expect(threads).toMatchObject([{ agent: 'Triage', events: [{ text: 'Wavering' }, { text: 'other' }] }]);
  await Promise.all([results.addToLoom(key), results.addToLoom(key)]);
  expect(await api.loom.forkOffer({ id: threads[0].startId })).toMatchObject({ message: 'Wavering' });

  const calls = model.requests.length;
  const slow = (await cases.page({ name })).rows[2];
  await cases.replace({ name, id: slow.id, before: slow, after: { ...slow, target: '"billing"' } });
  await runs.scoreAgain({ id });
  expect((await matrix('failing')).rows).toMatchObject([{ input: 'Wavering' }]);
  expect(model.requests).toHaveLength(calls);

  // The same ask becomes the same case from the chat, from its answer's message, and from its turn.
  await agents.start({ names: ['Triage'], wait: true });
  const { request, conversation } = await api.chat.send({ agent: 'triage', payload: '{"paid":10.0}' });
  await firstOf<any>(api.chat.follow({ request }), ({ status }) => status === 'answered');
  const [ask, turn] = (await api.requests.get({ id: request })).steps as any[];
  for (const origin of [
    { type: 'exchange', conversation, request },
    { type: 'message', id: ask.outcome.messageId },
    { type: 'turn', id: turn.turnId },
  ] as const)
    expect(await cases.propose(origin)).toMatchObject({
      agent: 'Triage',
      inputs: ['{"paid":10.0}'],
      targets: { sorting: '"billing"' },
    });
});
