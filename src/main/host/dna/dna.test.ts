import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { contents, summonerDna } from '../../../dna/test-support/agents.ts';
import { writeFiles } from '../../../dna/write/folder.ts';
import { applyFix, applyPlanChange } from '../../../model/dna/changes.ts';
import { newPlan } from '../../../model/dna/plan.ts';
import { resultOf } from '../../../model/evaluation/progress.ts';
import { startTestRelay } from '../../../testing/index.ts';
import { openSecrets } from '../../../workspace/secrets/secrets.ts';
import { testHost, testWorkspace } from '../test-support/test-host.ts';

/** Door and Turnstile, with Door's greeting edited. */
async function lobby(workspace = testWorkspace('Door', 'Turnstile')) {
  const host = await testHost(workspace);
  const { dna } = host.api;
  const opened = [await dna.openAgent({ agent: 'Door' }), await dna.openAgent({ agent: 'agent_Turnstile' })];
  const plain = newPlan(
    'Lobby',
    opened.map(({ id }) => id),
  );
  const { strands } = await dna.preview({ plan: plain });
  const { source } = strands[0].genes.find(({ key }) => key === 'Door/welcome');
  const plan = applyPlanChange(plain, {
    type: 'source',
    gene: 'Door/welcome',
    value: source.replace('Come in.', 'Welcome!'),
  });
  const editDoor = (from, to) => {
    const file = join(workspace.agents, 'agent_Door', 'agent.ts');
    writeFileSync(file, readFileSync(file, 'utf8').replace(from, to));
  };
  return { ...host, dna, plan, opened, editDoor };
}

const upload = (dna, name, text) => dna.openFile({ name, base64: Buffer.from(text).toString('base64') });

test('a saved merge answers as both parents, with the edit, and the parents are untouched', async () => {
  const { dna, plan, workspace, api } = await lobby();
  const before = contents(workspace.agents);
  const { files } = await dna.preview({ plan });
  const { agent, folder } = await dna.saveFolder({ plan });
  expect(Object.keys(contents(folder)).sort()).toEqual(files.map(({ path }) => join(path)).sort());
  expect(contents(workspace.agents)).toMatchObject(before);
  expect(await dna.previewFile({ plan, path: 'strands/Door/agent.ts' })).toContain('Welcome!');
  expect((await api.agents.get({ name: agent })).untrusted).toBeUndefined();

  await using relay = await startTestRelay();
  await relay.start(folder);
  relay.send({ op: 'coin', value: 2 });
  expect(await relay.next({ kind: 'door' })).toMatchObject({ text: 'Welcome!' });
  expect(await relay.next()).toEqual({ kind: 'moved', now: 'unlocked' });

  await expect(dna.saveFolder({ plan })).rejects.toMatchObject({ code: 'already_exists' });
  await expect(dna.saveFolder({ plan: { ...plan, name: '../up' } })).rejects.toMatchObject({
    code: 'bad_name',
  });
  await expect(dna.saveFolder({ plan: newPlan('Empty') })).rejects.toMatchObject({ code: 'no_sources' });
});

test('a draft outlives the host and changes to its parents, and a broken one hides no other', async () => {
  const { dna, plan, workspace, close, editDoor } = await lobby();
  await dna.saveDraft({ id: 'one', plan });
  const before = await dna.preview({ plan });
  await close();
  editDoor('Goodbye.', 'Bye.');
  writeFileSync(join(workspace.data, 'dna', 'drafts', 'broken.json'), '{');

  const { api } = await testHost(workspace);
  const [draft, ...others] = await api.dna.drafts();
  expect(others).toEqual([]);
  expect(await api.dna.preview({ plan: draft.plan })).toEqual(before);
  await api.dna.deleteDraft({ id: 'one' });
  expect(await api.dna.drafts()).toEqual([]);
});

test('each version of a draft, of its source and of the dismissed re-merges still opens', async () => {
  const workspace = testWorkspace();
  for (const version of ['v1', 'v2'])
    cpSync(join(import.meta.dirname, 'fixtures', version), join(workspace.data, 'dna'), { recursive: true });
  const { dna } = (await testHost(workspace)).api;
  const [second, { plan }] = await dna.drafts();
  expect(await dna.previewFile({ plan: second.plan, path: 'strands/Bell/agent.ts' })).toMatch(
    /'gong', { every: 60 }.*'bong'/s,
  );
  const { strands } = await dna.preview({ plan });
  expect(strands.map(({ genes }) => genes.map(({ key, status }) => `${key} ${status}`))).toEqual([
    ['Bell/ring dropped'],
    ['Seal/seal kept'],
  ]);

  await dna.dismissStale({ agent: 'Porch', digest: 'new' });
  const { digests } = JSON.parse(readFileSync(join(workspace.data, 'dna', 'dismissed.json'), 'utf8'));
  expect(digests).toEqual({ Lobby: '0123456789abcdef01234567', Porch: 'new' });
});

test('a draft of version 1 keeps its renaming, over what was typed', async () => {
  const { dna, plan, workspace } = await lobby();
  const old = {
    ...plan,
    genes: { 'Door/onPush': { options: { route: 'open --[shove]--> closed' } } },
    strands: { Door: { renamedStates: { open: 'ajar' } } },
  };
  writeFiles(
    join(workspace.data, 'dna', 'drafts'),
    new Map([['old.json', JSON.stringify({ version: 1, plan: old, savedAt: 1 })]]),
  );
  const [draft] = await dna.drafts();
  const text = await dna.previewFile({ plan: draft.plan, path: 'strands/Door/agent.ts' });
  expect(text).toMatch(/closed --\[coin\]--> ajar.*ajar --\[shove\]--> closed/s);

  // A window saves over the revision that it has seen, or over its own.
  const save = (window, name) =>
    dna.saveDraft({ id: 'old', plan: { ...draft.plan, name }, from: { window, revision: draft.revision } });
  await save('one', 'First');
  await save('one', 'Again');
  await expect(save('two', 'Second')).rejects.toMatchObject({ code: 'changed_elsewhere' });
  expect(await dna.drafts()).toMatchObject([{ plan: { ...draft.plan, name: 'Again' } }]);
});

test("each of the parents' variables and secrets is a to-do, and saving passes on those chosen", async () => {
  const workspace = testWorkspace();
  const names = ['COLOUR', 'API_TOKEN', 'GRANTED', 'REFUSED'];
  const token = `hush "\\n' \${HOME}\nmore`;
  writeFiles(
    workspace.agents,
    new Map([
      ['agent_P/.env', 'COLOUR=hush-red'],
      ['agent_P/agent.json', JSON.stringify({ env: { API_TOKEN: token } })],
      [
        'agent_P/agent.py',
        `import json, os\nfrom summoner.client import SummonerClient\njson.dump([os.environ.get(name) for name in ${JSON.stringify(names)}], open(${JSON.stringify(join(workspace.root, 'P.json'))}, "w"))\nSummonerClient(name="P").run()`,
      ],
      ['agent_T/.env', 'COLOUR=hush-blue'],
      [
        'agent_T/agent.ts',
        `import { writeFileSync } from 'node:fs';\nimport { createAgent } from 'conclave';\nwriteFileSync(${JSON.stringify(join(workspace.root, 'T.json'))}, JSON.stringify(process.env.COLOUR));\nawait createAgent({ name: 'T' }).run();`,
      ],
    ]),
  );
  const { dna, agents } = (await testHost(workspace)).api;
  for (const name of ['GRANTED', 'REFUSED']) {
    await agents.secrets.set({ name, value: `hush-${name}-0123` });
    await agents.secrets.grant({ name, agents: ['P'] });
  }
  const opened = [await dna.openAgent({ agent: 'P' }), await dna.openAgent({ agent: 'T' })];
  const plain = newPlan(
    'Both',
    opened.map(({ id }) => id),
  );
  const { findings } = await dna.preview({ plan: plain });
  expect(findings.map(({ title }) => title)).toEqual([
    'P has variables that DNA leaves out',
    'T has variables that DNA leaves out',
    'P is granted the secret GRANTED',
    'P is granted the secret REFUSED',
  ]);
  const plan = findings.reduce((each, { fixes }, index) => applyFix(each, fixes[index < 3 ? 0 : 1]), plain);
  const shown = await dna.preview({ plan });
  expect([shown.findings.filter(({ settled }) => !settled), shown.leftOut]).toEqual([[], []]);

  await dna.saveDraft({ id: 'one', plan });
  const { folder } = await dna.saveFolder({ plan });
  const tracked = Object.entries(contents(folder)).filter(([path]) => !path.endsWith('.env'));
  expect(tracked).toContainEqual(['.gitignore', '.env\n']);
  expect(
    JSON.stringify([shown, tracked, await dna.exportDna({ plan }), contents(join(workspace.data, 'dna'))]),
  ).not.toContain('hush');

  await agents.start({ names: ['Both'], wait: true });
  const seenBy = (name) => JSON.parse(readFileSync(join(workspace.root, `${name}.json`), 'utf8'));
  expect([seenBy('P'), seenBy('T')]).toEqual([['hush-red', token, 'hush-GRANTED-0123', null], 'hush-blue']);

  // A copy of the merge is offered what the merge has, and what only its parents have.
  const copy = await dna.preview({ plan: newPlan('Copy', [(await dna.openAgent({ agent: 'Both' })).id]) });
  expect(copy.inheritance.map(({ what }) => what)).toEqual([
    "Both's COLOUR, API_TOKEN",
    "Both's COLOUR",
    'the secret GRANTED',
    'the secret REFUSED',
  ]);
  writeFileSync(join(workspace.agents, 'agent_T', '.env'), 'COLOUR="hush');
  const broken = await dna.preview({ plan });
  expect(broken.findings.filter(({ settled }) => !settled)).toMatchObject([
    { title: "T's variables cannot be read", consequence: expect.stringContaining('.env:1') },
  ]);
  expect(JSON.stringify(broken)).not.toContain('hush');
  // DNA from a file names P as its origin, and is offered nothing of P's.
  const file = await upload(dna, 'both.json', (await dna.exportDna({ plan })).text);
  expect((await dna.preview({ plan: newPlan('Guest', [file.id]) })).inheritance).toEqual([]);
});

test('a trial shows where the answers differ, and writes nothing to the parents', async () => {
  const { dna, plan, workspace } = await lobby();
  const before = contents(workspace.agents);
  const { steps, ...verdict } = await resultOf(dna.trial({ plan, messages: ['{"op": "coin", "value": 2}'] }));
  expect(verdict).toMatchObject({ verdict: 'differs', compared: 2, differences: 1, failures: [] });
  expect(steps.map(({ input }) => input)).toEqual([null, '{"op": "coin", "value": 2}']);
  const [, { parents, result }] = steps;
  expect(parents).toContainEqual({
    name: 'Turnstile',
    payload: expect.stringContaining('"unlocked"'),
    matched: true,
  });
  expect(parents).toContainEqual({
    name: 'Door',
    payload: expect.stringContaining('Come in.'),
    matched: false,
  });
  expect(result.filter(({ matched }) => !matched)).toMatchObject([
    { payload: expect.stringContaining('Welcome!') },
  ]);
  expect(contents(workspace.agents)).toEqual(before);
  await expect(resultOf(dna.trial({ plan, messages: ['{'] }))).rejects.toThrow('Message 1 is not valid JSON');
});

test('code from a file is never run to look at it, and needs trust for its first run', async () => {
  const { api, workspace } = await testHost();
  const proof = join(workspace.root, 'ran');
  const [context, ...handlers] = JSON.parse(readFileSync(summonerDna('Ticker'), 'utf8'));
  context.recipes = { proof: `open(${JSON.stringify(proof)}, "w")`, broken: '1 / 0' };
  const plan = newPlan('Guest', [
    (await upload(api.dna, 'guest.json', JSON.stringify([context, ...handlers]))).id,
  ]);
  await api.dna.preview({ plan });
  await api.dna.exportDna({ plan });
  await api.dna.saveFolder({ plan });
  expect((await api.agents.get({ name: 'Guest' })).untrusted).toBe('guest.json');
  const child = newPlan('Child', [(await api.dna.openAgent({ agent: 'Guest' })).id]);
  for (const each of [plan, child])
    await expect(api.dna.trial({ plan: each, messages: [] })).rejects.toMatchObject({ code: 'untrusted' });
  expect(existsSync(proof)).toBe(false);

  const { verdict, failures } = await resultOf(api.dna.trial({ plan, messages: [], trust: true }));
  expect(existsSync(proof)).toBe(true);
  expect([verdict, ...failures.map(({ name }) => name)]).toEqual([
    'nothing_compared',
    'guest.json',
    'The result',
  ]);
  expect(failures[1].error.message).toContain('ZeroDivisionError');
});

test('an agent whose files are within the limit opens, though its pictures pass it in Base64', async () => {
  const workspace = testWorkspace('Door');
  writeFiles(
    workspace.root,
    new Map([['.conclave/settings.json', '{"version": 1, "limits": {"dnaBytes": 100000}}']]),
  );
  writeFileSync(join(workspace.agents, 'agent_Door', 'plan.png'), Buffer.alloc(80_000));
  const { api } = await testHost(workspace);
  expect(await api.app.limits()).toMatchObject({ dnaBytes: 100_000 });
  expect(await api.dna.openAgent({ agent: 'Door' })).toMatchObject({ name: 'Door' });
});

test('bad DNA is refused with nothing written', async () => {
  const { api, workspace } = await testHost();
  await expect(upload(api.dna, 'cut.json', '[{"type": "send", "source": "as')).rejects.toThrow(
    /cut\.json.*Entry 1, source/,
  );
  expect(existsSync(join(workspace.data, 'dna'))).toBe(false);
  expect(readdirSync(workspace.agents)).toEqual([]);
});

test('a stored secret reaches no DNA, folder, draft or preview', async () => {
  const workspace = testWorkspace('Door', 'Turnstile');
  const first = await lobby(workspace);
  await first.close();
  openSecrets(workspace).set('CANARY', 'canary-0123456789');
  first.editDoor('Goodbye.', 'canary-0123456789');

  const { dna, plan: opened } = await lobby(workspace);
  const plan = applyPlanChange(opened, {
    type: 'source',
    gene: 'Door/status',
    value: "agent.send('', () => 'canary-0123456789');",
  });
  await dna.saveDraft({ id: 'one', plan });
  const { folder } = await dna.saveFolder({ plan });
  const seen = [
    await dna.exportDna({ plan }),
    await dna.preview({ plan: opened }),
    contents(folder),
    contents(join(workspace.data, 'dna')),
  ];
  expect(JSON.stringify(seen)).not.toContain('canary-0123456789');
  expect(seen[1].findings.map(({ kind }) => kind)).toContain('secret_in_source');
});

test("a parent's change is merged in three ways, and a conflict waits for a choice", async () => {
  const { dna, plan, editDoor, workspace } = await lobby();
  const { folder } = await dna.saveFolder({ plan });
  const before = contents(folder);
  expect(await dna.staleMerges()).toEqual([]);
  editDoor('Goodbye.', 'See you.');
  expect(await dna.staleMerges()).toMatchObject([{ agent: 'Lobby', parents: ['Door'] }]);
  const clean = await dna.remerge({ agent: 'Lobby' });
  expect(clean.files).toMatchObject([
    { path: 'agent.ts', conflicts: [], merged: expect.stringMatching(/Welcome!.*See you\./s) },
  ]);
  const { strands } = await dna.preview({ plan: newPlan('Next', [clean.source.id]) });
  expect(strands[0].genes.filter(({ ancestor }) => ancestor)).toMatchObject([
    { key: 'Door/welcome', origin: { name: 'Door' }, ancestor: expect.stringContaining('Come in.') },
  ]);

  editDoor('Come in.', 'Enter.');
  writeFileSync(join(workspace.agents, 'agent_Door', 'bell.wav'), Buffer.from([0, 1]));
  const { files, source } = await dna.remerge({ agent: 'Lobby' });
  expect(source).toBeNull();
  const [conflict] = files[0].conflicts;
  expect([conflict.base, conflict.ours, conflict.theirs].map((line) => /text: '(.*)'/.exec(line)[1])).toEqual(
    ['Come in.', 'Welcome!', 'Enter.'],
  );
  const settled = await dna.remerge({ agent: 'Lobby', choices: { [conflict.id]: 'theirs' } });
  const next = await dna.saveFolder({ plan: newPlan('Next', [settled.source.id]) });
  expect(contents(join(next.folder, 'strands', 'Door'))).toMatchObject({
    'agent.ts': expect.stringContaining('Enter.'),
    'bell.wav': '\0\x01',
  });
  expect(await dna.staleMerges()).toEqual([]);
  expect(contents(folder)).toEqual(before);

  editDoor('Enter.', 'Step in.');
  const [old, current] = await dna.staleMerges();
  await dna.dismissStale(old);
  expect(await dna.staleMerges()).toEqual([{ ...current, agent: 'Next' }]);
});
