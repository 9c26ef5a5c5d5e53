import { execFile } from 'node:child_process';
import { expect, test } from 'vitest';
import { modulePath } from '../../../base/node/paths.ts';
import { changefulModel, evaluationHost } from '../../../evaluation/test-support/evaluation-host.ts';
import { generateAgent, probes } from '../../../evaluation/test-support/generated-agents.ts';
import { applyPlanChange } from '../../../model/dna/changes.ts';
import { newPlan } from '../../../model/dna/plan.ts';
import { resultOf } from '../../../model/evaluation/progress.ts';
import { writeAgentFiles } from '../agents/test-support/agents.ts';
import { engineAgent } from '../budget/test-support/agents.ts';
import { mockModel } from '../loom/test-support/loom-host.ts';

const design = {
  language: 'python',
  slow: false,
  sender: 'event',
  model: false,
  noisy: false,
  factor: 2,
} as const;
const messages = probes.map((probe) => JSON.stringify(probe));

function withPrelude(prelude: string, changes = {}) {
  const files = generateAgent({ ...design, ...changes });
  return { ...files, 'agent.py': `${prelude}\n${files['agent.py']}` };
}

test('a result fails its trial until it is given the secret of its parent, and then gets the same reply from the model', async () => {
  const host = await evaluationHost();
  const { dna } = host.api;
  const model = await changefulModel();
  await host.useModel(model, 'a-scripted-key-for-the-test');
  host.write('Parent', withPrelude('import os; os.environ["PASS"]', { model: true }));
  await host.agents.secrets.set({ name: 'PASS', value: 'open-sesame-42' });
  await host.agents.secrets.grant({ name: 'PASS', agents: ['Parent'] });
  const plan = newPlan('Child', [(await dna.openAgent({ agent: 'Parent' })).id]);

  expect(await resultOf(dna.trial({ plan, messages }))).toMatchObject({
    verdict: 'differs',
    failures: [
      {
        name: 'The result',
        error: {
          message: 'It asked for PASS, which it was not given.',
          where: { file: 'agent.py', line: 1 },
        },
      },
    ],
  });
  model.requests.length = 0;
  const granted = applyPlanChange(plan, { type: 'inherit', id: 'secret:PASS', value: true });
  expect(await resultOf(dna.trial({ plan: granted, messages }))).toMatchObject({
    verdict: 'same',
    compared: 2,
    ignored: [],
  });
  expect(model.requests).toHaveLength(2);
});

test("a strand's cantrip gets its parent's reply, and a failure on one message leaves the others' verdicts right", async () => {
  const host = await evaluationHost();
  const { dna } = host.api;
  const model = await changefulModel();
  await host.useModel(model, 'a-scripted-key-for-the-test');
  host.write('Clerk', {
    'agent.ts': `import { createAgent, stay } from 'conclave';
import { cantrip, configuredLlm } from 'conclave/engine';
const clerk = cantrip({ llm: configuredLlm(), circle: { gates: ['done'], wards: { maxTurns: 1 } } });
const agent = createAgent({ name: 'Clerk', flow: { triggers: ['said'] } });
agent.uploadStates(() => 'idle');
agent.receive('idle', async ({ content }) => {
  if (content === 'fail') throw new Error('planted');
  return stay('said', await clerk.cast(content).answer());
});
agent.send('idle', { onTriggers: ['said'], useData: true }, (text) => ({ text, id: crypto.randomUUID() }));
await agent.run();
`,
  });
  const plan = newPlan('Child', [(await dna.openAgent({ agent: 'Clerk' })).id]);

  const { steps, ignored } = await resultOf(dna.trial({ plan, messages: ['"hello"', '"fail"'] }));
  expect(steps.map(({ verdict }) => verdict)).toEqual(['nothing_compared', 'same', 'failed']);
  expect(ignored).toEqual(['"id" in 1 answer, where it varies between runs']);
  expect(model.requests).toHaveLength(1);
});

test('a verdict says which gates did not run for want of approval', async () => {
  const host = await evaluationHost();
  const { dna } = host.api;
  host.write('Payer', {
    'agent.ts': `import { createAgent, stay } from 'conclave';
import { cantrip, gate, scriptedLlm, z } from 'conclave/engine';
const pay = gate({ name: 'pay', description: 'Pays.', input: z.object({}), approval: true, run: () => 'paid' });
const llm = scriptedLlm(({ messages }) =>
  messages.at(-1).role === 'tool' ? { done: 'Finished' } : { calls: [{ gate: 'pay', args: {} }] });
const payer = cantrip({ llm, circle: { gates: [pay, 'done'], wards: { maxTurns: 2 } } });
const agent = createAgent({ name: 'Payer', flow: { triggers: ['said'] } });
agent.uploadStates(() => 'idle');
agent.receive('idle', async ({ content }) => stay('said', await payer.cast(content).answer()));
agent.send('idle', { onTriggers: ['said'], useData: true }, (text) => ({ text }));
await agent.run();
`,
  });
  const plan = newPlan('Child', [(await dna.openAgent({ agent: 'Payer' })).id]);

  expect(await resultOf(dna.trial({ plan, messages: ['"Pay"'] }))).toMatchObject({
    verdict: 'same',
    notes: ['Nobody was there to approve pay, so those calls were refused and did not run.'],
  });
});

test('a re-merge is tried against its parents as they are now', async () => {
  const host = await evaluationHost();
  const { dna } = host.api;
  host.write('Parent', generateAgent(design));
  const { folder } = await dna.saveFolder({
    plan: newPlan('Child', [(await dna.openAgent({ agent: 'Parent' })).id]),
  });
  writeAgentFiles(folder, generateAgent({ ...design, factor: 3 }));
  host.write('Parent', withPrelude('# A change that the re-merge carries.'));

  const { source } = await dna.remerge({ agent: 'Child' });
  const { steps } = await resultOf(dna.trial({ plan: newPlan('Child2', [source.id]), messages }));
  expect(steps.map(({ verdict }) => verdict)).toEqual(['nothing_compared', 'differs', 'same']);

  host.write('Parent', { '.untrusted': 'a download' });
  await expect
    .poll(async () => (await host.agents.list()).agents.some(({ untrusted }) => untrusted))
    .toBe(true);
  await expect(resultOf(dna.trial({ plan: newPlan('Child2', [source.id]), messages }))).rejects.toThrow(
    'a download',
  );
});

test('dna trial exits with its verdict, and gives the remedy for a missing package at once', async () => {
  const host = await evaluationHost();
  const { root } = host.workspace;
  for (const name of ['Parent', 'Twin']) host.write(name, generateAgent(design));
  host.write('Thrower', generateAgent(design, 'throw'));
  host.write('Needy', withPrelude('import some_missing_package'));
  writeAgentFiles(root, {
    'two.jsonl': `${messages.join('\r\n\r\n')}\r\n`,
    'none.jsonl': '',
    'bad.jsonl': '1\n{op: 1}',
  });
  const trial = (result, parent, file) =>
    new Promise((resolve) => {
      const args = [
        modulePath('cli/main'),
        '--workspace',
        root,
        'dna',
        'trial',
        result,
        '--parents',
        parent,
        '--messages',
        file,
      ];
      execFile(process.execPath, args, { cwd: root }, (error, stdout, stderr) =>
        resolve(`${error?.code ?? 0} ${stdout}${stderr}`),
      );
    });

  expect(await trial('Twin', 'Parent', 'two.jsonl')).toMatch(
    /^0 .*The same in 2 answers\. Nothing was ignored\./s,
  );
  expect(await trial('Twin', 'Parent', 'none.jsonl')).toMatch(/^2 Nothing was compared/);
  expect(await trial('Thrower', 'Parent', 'two.jsonl')).toMatch(
    /^1 .*Thrower failed: agent\.py:\d+: .*planted/s,
  );
  expect(await trial('Twin', 'Needy', 'two.jsonl')).toMatch(
    /^2 .*Needy failed: agent\.py:1: .*requirements\.txt/s,
  );
  expect(await trial('Twin', 'Parent', 'bad.jsonl')).toMatch(/^1 conclave: bad\.jsonl:2: /);
});

test('a trial that reaches a cap has no verdict, though its agents answer the refusal alike', async () => {
  const host = await evaluationHost();
  const { dna, budget } = host.api;
  await host.useModel(await changefulModel(), 'a-scripted-key-for-the-test');
  host.write('Parent', engineAgent);
  await budget.setCap({ cap: { dollars: 0 } });
  const plan = newPlan('Child', [(await dna.openAgent({ agent: 'Parent' })).id]);
  await expect(resultOf(dna.trial({ plan, messages }))).rejects.toThrow(/no verdict.*daily cap is \$0\.00/);
  expect((await budget.status()).workspace.spent.refused).toBe(1);
});

test('an agent that answers is asked, and both sides show their threads and costs', async () => {
  const host = await evaluationHost();
  const { dna } = host.api;
  await host.useModel(await mockModel(({ model }) => ({ text: `From ${model}.` })), 'a-scripted-key');
  host.write('Clerk', {
    'agent.ts': `import { createAgent } from 'conclave';
import { answerWith, cantrip, configuredLlm, z } from 'conclave/engine';
const clerk = cantrip({ llm: configuredLlm(), circle: { gates: ['done'], wards: { maxTurns: 1 } } });
const agent = createAgent({ name: 'Clerk' });
agent.answer({ schema: z.number() }, () => { throw new Error('planted'); });
agent.answer(answerWith(clerk));
await agent.run();
`,
  });
  const opened = newPlan('Child', [(await dna.openAgent({ agent: 'Clerk' })).id]);
  const plan = applyPlanChange(opened, { type: 'set', gene: 'Clerk/clerk.model', value: 'gpt-4o-mini' });

  const { verdict, steps, totals, failures } = await resultOf(
    dna.trial({ plan, messages: ['"Hello"', '1'] }),
  );
  // Each side's failure is listed once, though both its agent and its ask report it.
  const planted = { error: { message: expect.stringContaining('planted') } };
  expect({ verdict, failures }).toMatchObject({ verdict: 'differs', failures: [planted, planted] });
  const thread = (model) => ({
    models: [model],
    events: [
      { type: 'intent', text: 'Hello' },
      { type: 'reply', text: `From ${model}.` },
    ],
  });
  expect(steps[1]).toMatchObject({
    parents: [{ name: 'Clerk', payload: expect.stringContaining('From gpt-4o.') }],
    result: [{ payload: expect.stringContaining('From gpt-4o-mini.') }],
    threads: { parents: [thread('gpt-4o')], result: [thread('gpt-4o-mini')] },
  });
  expect(totals.result.cost).toBeGreaterThan(0);
  expect(totals.parents.cost).toBeGreaterThan(totals.result.cost);
});
