import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { modulePath } from '../../base/node/paths.ts';
import { openRunStore } from '../../evaluation/scoring/run.ts';
import { alive, writeAgentFiles } from '../../main/host/agents/test-support/agents.ts';
import { mockModel } from '../../main/host/loom/test-support/loom-host.ts';
import { testWorkspace } from '../../main/host/test-support/test-host.ts';
import { openStore } from '../../store/store.ts';
import { openConfig } from '../../workspace/config.ts';

const agentSaying = (system) => ({
  'agent.ts': `import { createAgent } from 'conclave';
import { answerWith, cantrip, configuredLlm } from 'conclave/engine';
const identity = { system: '${system} ' + process.pid };
const agent = createAgent({ name: 'A' });
agent.answer(answerWith(cantrip({ name: 'a', llm: configuredLlm(), identity, circle: { gates: ['done'], wards: { maxTurns: 2 } } })));
await agent.run();`,
});

/** Old and New are cantrips on a scripted model, and the eight cases each expect their input in capitals. */
async function setUp(script) {
  const workspace = testWorkspace();
  for (const name of ['Old', 'New'])
    writeAgentFiles(join(workspace.agents, `agent_${name}`), agentSaying(name));
  writeAgentFiles(join(workspace.root, 'evals'), {
    'shout.yaml': 'agent: New\ncases: cases.csv\nscorers: [{ type: equals }]\nthreshold: 0.9\n',
    'cases.csv': [
      'id,input,target',
      ...[...'abcdef<1'].map((letter, at) => `c${at},${letter},${letter.toUpperCase()}`),
    ].join('\n'),
  });
  const model = await mockModel(({ messages }) => script(messages[0].content, messages.at(-1).content));
  openConfig(workspace).providers.save({
    name: 'mock',
    settings: { preset: 'custom', model: 'gpt-4o', baseUrl: model.baseUrl },
  });
  const env = { ...process.env, TMPDIR: writeAgentFiles(join(workspace.root, 'tmp'), {}) };
  const spawn = (...args) =>
    promisify(execFile)(
      process.execPath,
      [modulePath('cli/main'), 'eval', ...args, '--workspace', workspace.root],
      {
        cwd: workspace.root,
        env,
      },
    );
  const conclave = (...args) =>
    spawn(...args).then(
      (done) => ({ ...done, code: 0 }),
      (failed) => failed,
    );
  return { workspace, model, spawn, conclave };
}

test('eval compares two agents, fails under the threshold, writes JUnit, and hands a thread to the loom', async () => {
  const { workspace, conclave } = await setUp((system, input) => ({
    text: system.startsWith('New') ? input.toUpperCase() : input,
  }));
  const compared = await conclave('evals/shout.yaml', '--against', 'Old', '--json');
  expect(compared.code).toBe(0);
  expect(JSON.parse(compared.stdout)).toMatchObject({
    cases: 8,
    passed: 8,
    score: 1,
    against: { agent: 'Old', passed: 2, score: 0.25 },
    comparison: { verdict: 'better', counts: { fixed: 6, broken: 0 } },
  });

  const rescored = await conclave('rescore', '1', '--junit', 'report.xml');
  expect(rescored).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/c0 +failed +a +equals: Expected "A".*under the threshold of 90%/s),
  });
  const junit = readFileSync(join(workspace.root, 'report.xml'), 'utf8');
  expect(junit).toMatch(/<testsuite name="shout\.Old" tests="8" failures="6" errors="0"/);
  expect(junit).toMatch(/name="c6: &#60;" time="[\d.]+"><system-out>&#60;</);

  const [{ turn }] = JSON.parse((await conclave('thread', '1', 'c0', '--json')).stdout);
  const store = openStore(workspace.database);
  onTestFinished(store.close);
  expect(store.loom.threadOf(turn)).toMatchObject({ agent: 'Old', title: 'a', status: 'completed' });
  expect([store.loom.threadIds().length, store.messages.history().count]).toEqual([1, 0]);
});

test('a kill in mid-run loses no finished case and leaves no agent, and a cancel reaches another process', async () => {
  let held = 'def<1';
  const { workspace, model, spawn, conclave } = await setUp((_, input) =>
    held.includes(input) ? { text: '…', hang: true } : { text: input.toUpperCase() },
  );
  using store = openRunStore(workspace);
  const finished = (count) =>
    expect.poll(() => store.list()[0]).toMatchObject({ status: 'running', finished: count });

  const killed = spawn('shout');
  await finished(3);
  killed.child.kill('SIGKILL');
  await killed.catch(() => {});
  expect(store.get(1)).toMatchObject({ status: 'interrupted', summary: { passed: 3 } });
  const pid = Number(/\d+/.exec(model.requests[0].body.messages[0].content));
  await expect.poll(() => alive([pid])).toEqual([]);

  held = '1';
  const cancelled = conclave('resume', '1');
  await finished(7);
  store.cancel(1);
  expect(await cancelled).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('Cancelled, with 7 of 8 finished'),
  });
  expect(model.requests.filter(({ body }) => 'abc'.includes(body.messages.at(-1).content))).toHaveLength(3);
});
