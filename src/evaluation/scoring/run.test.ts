import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { nodeScriptAgent, writeAgentFiles } from '../../main/host/agents/test-support/agents.ts';
import { mockModel } from '../../main/host/loom/test-support/loom-host.ts';
import { testWorkspace } from '../../main/host/test-support/test-host.ts';
import { reasonOf, trailsOf } from '../../model/evaluation/runs.ts';
import { markUntrusted } from '../../workspace/agents/trust.ts';
import { openConfig } from '../../workspace/config.ts';
import { contestantAt } from '../trial/contestants.ts';
import { estimateRun } from './estimate.ts';
import { editSettings } from './files/edit.ts';
import { readEvaluation } from './files/read.ts';
import { rescoreRun } from './rescore.ts';
import { openRunStore, resumeRun, startRun } from './run.ts';
import { CaseRunner } from './runner.ts';
import { variantOf } from './variant.ts';

/** Each call of the mock model costs this at the price below. */
const CALL = 0.001;

const CHAT = `const chat = (content) => fetch(process.env.OPENAI_BASE_URL + '/chat/completions', {
  method: 'POST',
  headers: { authorization: 'Bearer ' + process.env.OPENAI_API_KEY, 'content-type': 'application/json' },
  body: JSON.stringify({ model: process.env.OPENAI_MODEL, messages: [{ role: 'user', content }] }),
}).then((response) => response.json()).then((reply) => reply.choices?.[0].message.content ?? 'refused');`;

const agentWith = (body) => ({
  'agent.ts': `import { createAgent } from 'conclave';\nconst agent = createAgent({ name: 'A' });\n${CHAT}\n${body}\nawait agent.run();\n`,
});

/** The input `3` makes three model calls. */
const caller = agentWith(`agent.answer(async (input) => {
  for (let call = 0; call < parseInt(input); call++) await chat(input + ' ' + call);
  return input;
});`);

/** A workspace with these agents, a scripted model that repeats what it is told, and an evaluation of `A`. */
async function setUp(
  agents,
  cases,
  settings = {},
  script = ({ messages }) => ({ text: messages.at(-1).content }),
) {
  const workspace = testWorkspace();
  for (const [name, files] of Object.entries(agents))
    writeAgentFiles(join(workspace.agents, `agent_${name}`), files);
  const fields = { agent: 'A', scorers: [{ type: 'equals', value: '{{input}}' }], cases, ...settings };
  writeAgentFiles(join(workspace.root, 'evals'), { 't.yaml': fields });
  const model = await mockModel(script);
  const config = openConfig(workspace);
  const price = { input: 1, output: 0 };
  config.providers.save({
    name: 'mock',
    settings: { preset: 'custom', model: 'mine', baseUrl: model.baseUrl, price },
  });
  const store = openRunStore(workspace);
  onTestFinished(() => store.close());
  const read = () => readEvaluation(workspace, 't');
  const start = ({ subject, ...options } = {}) =>
    startRun({ store, config, evaluation: read(), variant: variantOf(config, read(), subject), ...options });
  const finish = async (started) => store.results((await (await started).ended).id);
  return { workspace, config, store, model, read, start, finish, run: (options) => finish(start(options)) };
}

const said = ({ results }) => results.map((result) => `${result.outcome} ${reasonOf(result)}`.trim());

test('a case whose provider is down says so, and one whose request is refused does not', async () => {
  const script = ({ messages: [{ content }] }) => ({ refuse: [Number(content), 'No.'] });
  const { run } = await setUp({ A: agentWith('agent.answer(chat);') }, ['400', '503'], {}, script);
  const { results } = await run();
  expect(results.map(({ outage }) => outage)).toEqual([undefined, 'The provider answered 503: No.']);
});

test('cases that run at once each keep their own turns, cost, messages and trail, and are scored again for nothing', async () => {
  // No second call is answered until three cases have made theirs, so they must overlap.
  const together = Promise.withResolvers();
  let waiting = 0;
  const script = async ({ messages: [{ content }] }) => {
    if (content.endsWith(' 1') && ++waiting === 3) together.resolve();
    if (content.endsWith(' 1')) await together.promise;
    return { text: content };
  };
  const { workspace, config, store, model, read, run } = await setUp(
    { A: caller },
    ['2', '4', '3', '0 hunter2secret'],
    {},
    script,
  );
  config.secrets.set('PASSWORD', 'hunter2secret');
  expect(estimateRun(store, read(), 'A')).toMatchObject({
    planned: 4,
    text: expect.stringMatching(/No earlier run/),
  });

  const first = await run();
  const { id } = first.run;
  expect(first.run.summary.passed).toBe(4);
  expect(first.run).toMatchObject({ status: 'done', finished: 4, spent: { turns: 9 }, notes: [] });
  expect(first.results.map(({ totals }) => [totals.turns, totals.cost])).toEqual(
    [2, 4, 3, 0].map((n) => [n, expect.closeTo(n * CALL, 9)]),
  );
  const record = store.record(id, first.cases[2].id, 1);
  expect(record.entries.flatMap(({ reply }) => reply?.text ?? [])).toEqual(['3 0', '3 1', '3 2']);
  expect(record.messages.map(({ sender }) => sender)).toEqual(['You', 'A']);
  expect(trailsOf(record)[0].strands[0].steps.map(({ type }) => type)).toEqual([
    'answer',
    'turn',
    'turn',
    'turn',
    'sent',
  ]);
  expect(estimateRun(store, read(), 'A', { repeat: 2 }).dollars).toBeCloseTo(18 * CALL, 9);
  expect(readdirSync(workspace.data)).not.toContain('conclave.db');
  expect(JSON.stringify([first, store.record(id, first.cases[3].id, 1)])).not.toContain('hunter2secret');

  store.mark(id, first.cases[0].id, 1, { passed: false });
  editSettings(workspace, 't', { scorers: [{ type: 'limit', turns: 2 }] });
  const again = await rescoreRun({ store, config, id });
  expect(again.summary).toMatchObject({ passed: 2, failed: 2 });
  expect(again.basis).not.toBe(first.run.basis);
  expect(store.results(id).results[0].mark).toEqual({ passed: false });
  editSettings(workspace, 't', { scorers: [{ type: 'rubric', rubric: 'Is good.' }] });
  await expect(rescoreRun({ store, config, id })).rejects.toMatchObject({ code: 'needs_judge' });
  expect(store.get(id)).toEqual(again);
  expect(model.requests).toHaveLength(9);

  editSettings(workspace, 't', {
    cap: 1.5 * CALL,
    concurrency: 1,
    scorers: [{ type: 'rubric', rubric: 'Is good.' }],
  });
  await expect(rescoreRun({ store, config, id, askJudge: true })).rejects.toMatchObject({
    code: 'cap_reached',
  });
  expect(store.get(id)).toMatchObject({ spent: { turns: 11 }, summary: again.summary });
});

test('a case is not run again after a crash if the caller refuses, and its first attempt stands', async () => {
  const agent = agentWith("agent.answer((input) => (input === 'crash' ? process.exit(7) : input));");
  const { config, read } = await setUp({ A: agent }, ['fine', 'crash'], { concurrency: 1 });
  const evaluation = read();
  await using runner = await CaseRunner.open({ config, evaluation, variant: variantOf(config, evaluation) });
  const asked = [];
  const { results } = await runner.run(
    evaluation.cases.map((each) => ({ case: each, repeat: 1 })),
    {
      mayRepeat(task) {
        asked.push(task.case.input);
        return false;
      },
    },
  );
  expect(asked).toEqual(['crash']);
  expect(results.map(({ outcome }) => outcome).sort()).toEqual(['error', 'passed']);
  expect([...runner.notes]).toEqual([]);
});

test('a throw, a timeout and a crash are errors, and the crash is blamed on no other case', async () => {
  const agent = agentWith(`let seen = 0;
agent.answer(async (input) => {
  seen++;
  if (input === 'throw') throw new Error('No good');
  if (input === 'crash') process.exit(7);
  if (input === 'innocent' && seen > 1) await new Promise(() => {});
  return input;
});`);
  const { run } = await setUp({ A: agent }, ['throw', 'innocent', 'crash']);
  const done = await run();
  expect(said(done)).toEqual([
    expect.stringMatching(/^error .*No good/),
    'passed',
    expect.stringMatching(/^error .*7/),
  ]);
  expect(done.run).toMatchObject({
    summary: { errors: 2, passed: 1 },
    notes: [expect.stringMatching(/run again, alone/)],
  });

  const slow = await setUp({ A: agentWith('agent.answer(() => new Promise(() => {}));') }, ['wait'], {
    timeout: 0.2,
  });
  expect(said(await slow.run())).toEqual([
    expect.stringMatching(/^error A did not answer within 0\.2 s.*raise "timeout"/),
  ]);
});

test('the death of Python, which its agent outlives for a moment, is blamed on no other case', async () => {
  const source = `import os
from summoner.client import SummonerClient
client = SummonerClient(name="A")
@client.answer()
async def echo(text):
    return os._exit(3) if text == "crash" else text
client.run()
`;
  const { store, read, run } = await setUp({ A: { 'agent.py': source } }, ['a', 'crash', 'b'], {
    concurrency: 1,
  });
  expect(said(await run())).toEqual([
    'passed',
    expect.stringMatching(/^error A stopped before it had answered. Python exited with code 3/),
    'passed',
  ]);
  expect(estimateRun(store, read(), 'A').text).toMatch(/with no model call that Conclave sees/);
  expect(estimateRun(store, read(), 'Another').text).toMatch(/No earlier run/);
});

test('a cap stops a run before it is passed, and a resumed run pays for no case twice', async () => {
  const inputs = ['2 a', '2 b', '2 c', '2 d', '2 hunter2secret'];
  const { workspace, config, store, model, run, finish } = await setUp({ A: caller }, inputs, {
    cap: 5 * CALL,
  });
  config.secrets.set('PASSWORD', 'hunter2secret');
  const { run: capped } = await run();
  expect(capped).toMatchObject({ status: 'capped', finished: 2, error: { code: 'cap_reached' } });
  expect(model.requests).toHaveLength(4);

  // Under the same cap, a resumed run still knows that one more case would pass it.
  expect((await finish(resumeRun({ store, config, id: capped.id }))).run.status).toBe('capped');
  expect(model.requests).toHaveLength(4);

  const source = join(workspace.agents, 'agent_A', 'agent.ts');
  const original = readFileSync(source);
  writeFileSync(source, `${original}// Edited.`);
  const resume = () => resumeRun({ store, config, id: capped.id, cap: 1 });
  await expect(resume()).rejects.toMatchObject({ code: 'agent_changed' });
  writeFileSync(source, original);
  config.providers.setDefault(undefined);
  await expect(resume()).rejects.toThrow(/default model, then mine, has changed/);
  config.providers.setDefault('mock');
  const resumed = await resume();
  await expect(resume()).rejects.toMatchObject({ code: 'run_busy' });
  expect((await finish(resumed)).run).toMatchObject({ status: 'done', finished: 5, spent: { turns: 10 } });
  expect(model.requests).toHaveLength(10);
  expect(model.requests.filter(({ raw }) => raw.includes('hunter2secret'))).toHaveLength(2);
});

test('a case that runs into the cap gets no result, though its agent hides the refusal', async () => {
  const { model, run } = await setUp({ A: caller }, ['50'], { cap: 2.5 * CALL });
  expect((await run()).run).toMatchObject({
    status: 'capped',
    finished: 0,
    spent: { cost: expect.closeTo(3 * CALL, 9) },
  });
  expect(model.requests).toHaveLength(3);
});

test('a conversation shares an id, a fresh case shares no state, and a draft takes its place in a group', async () => {
  const desk = agentWith(`const counts = new Map();
agent.answer(async (input, { ask, conversation }) => {
  counts.set(conversation, (counts.get(conversation) ?? 0) + 1);
  return (await ask('B', input)) + counts.get(conversation);
});`);
  const helper = (word) => agentWith(`agent.answer(() => '${word}');`);
  const cases = ['a', 'b', { turns: ['c', 'd'] }];
  const { workspace, config, read, run } = await setUp(
    { A: desk, B: helper('old'), Draft: helper('new') },
    cases,
    { group: 'both' },
  );
  config.settings
    .team()
    .update((team) => ({ ...team, groups: [{ name: 'both', members: ['B', 'A'], together: true }] }));
  const answers = ({ results }) =>
    results.map(({ earlierAnswers = [], answer }) => [...earlierAnswers, answer].join());

  const shared = await run();
  expect(answers(shared)).toEqual(['old1', 'old2', 'old1,old2']);
  const draft = contestantAt(join(workspace.agents, 'agent_Draft'), 'My draft');
  const variant = variantOf(config, read(), draft, { inPlaceOf: 'B' });
  const fresh = await run({ variant, overrides: { fresh: true }, cases: read().cases.slice(0, 2) });
  expect(answers(fresh)).toEqual(['new1', 'new1']);
  expect(fresh.run.variant).toEqual({
    model: 'mine',
    name: 'My draft',
    hash: expect.not.stringContaining(shared.run.variant.hash),
  });
});

test('a program reads its input, and its model calls are its own case’s', async () => {
  const program = nodeScriptAgent(
    `import { text } from 'node:stream/consumers';\n${CHAT}
const input = (await text(process.stdin)).trim();
if (input === 'fail') throw new Error('No good');
if (input !== 'mute') console.log(await chat(input));`,
    { relay: false },
  );
  const { store, run } = await setUp({ A: program }, ['a', 'b', 'fail', 'mute']);
  const done = await run();
  expect(said(done)).toEqual([
    'passed',
    'passed',
    expect.stringMatching(/^error .*No good/),
    expect.stringMatching(/^error .*without printing/),
  ]);
  expect(done.results.map(({ totals }) => totals.turns)).toEqual([1, 1, 0, 0]);
  expect(
    store.record(done.run.id, done.cases[1].id, 1).entries.flatMap(({ reply }) => reply?.text ?? []),
  ).toEqual(['b']);
});

test('a Summoner agent is sent a message, and its answer is not its heartbeat', async () => {
  const agent = {
    'agent.py': `from summoner.client import SummonerClient
from summoner.protocol import Action, Stay
client = SummonerClient(name="A")
Trigger = client.flow().activate().triggers(json_dict={"ok": None})
client.flow().add_arrow_style("-", ("[", "]"), ",", ">")
heard = []

@client.receive(route="--> heard")
async def hear(message):
    if message["content"] != "ignored":
        heard.append(message["content"])
        return Stay(Trigger.ok)

@client.send(route="--> heard", on_actions={Action.STAY})
async def reply():
    return heard.pop()

@client.send(route="beat", every=0.05)
async def beat():
    return "beat"

client.run()
`,
  };
  const { run } = await setUp({ A: agent }, ['a', 'ignored'], { patience: 0.2, concurrency: 1 });
  const done = await run();
  expect(said(done)).toEqual(['passed', expect.stringMatching(/^error A sent nothing in answer/)]);
  expect(done.run.notes).toEqual([expect.stringMatching(/Waited 200 ms .*beat/)]);
});

test('calls that name no ask are never charged to another case', async () => {
  const script = `${CHAT}\nfor (let call = 0; call < process.argv[2]; call++) await chat(process.argv[2] + ' ' + call);`;
  const agent = {
    ...agentWith(`import { execFile } from 'node:child_process';
agent.answer((input) => new Promise((resolve) => execFile(process.execPath, ['child.mjs', input], () => resolve(input))));`),
    'child.mjs': script,
  };
  const { run } = await setUp({ A: agent }, ['1', '3', '2'], { concurrency: 2 });
  expect((await run()).results.map(({ totals, gaps }) => [totals.turns, gaps])).toEqual([
    [1, undefined],
    [3, undefined],
    [2, undefined],
  ]);
});

test('an agent that cannot start fails the run, and one that awaits trust is not started', async () => {
  const { workspace, start, run } = await setUp({ A: agentWith("throw new Error('No key');") }, ['a', 'b']);
  const { run: failed } = await run();
  expect(failed).toMatchObject({
    status: 'failed',
    finished: 0,
    error: { message: expect.stringMatching(/^A did not start\..*No key/) },
  });
  markUntrusted(join(workspace.agents, 'agent_A'), 'a stranger');
  expect(start).toThrow(/has not been trusted/);
});
