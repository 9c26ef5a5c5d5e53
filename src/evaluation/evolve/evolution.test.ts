import { appendFileSync, cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { packageRoot } from '../../base/node/paths.ts';
import { readSource } from '../../dna/read/source.ts';
import { scratch } from '../../dna/test-support/agents.ts';
import { newPlan } from '../../model/dna/plan.ts';
import { EvolutionRequest } from '../../model/evolve/evolution.ts';
import { openConfig } from '../../workspace/config.ts';
import { locateWorkspace, runsDatabase } from '../../workspace/workspace.ts';
import { readEvaluation } from '../scoring/files/read.ts';
import { openRunStore, startRun } from '../scoring/run.ts';
import { variantOf } from '../scoring/variant.ts';
import { Evolution, listEvolutions } from './evolution.ts';
import { Journal } from './journal.ts';
import { PreparedEvolution, usableCases } from './prepare.ts';
import { ticketDesk } from './test-support/ticket-desk.ts';

function prepare(budget = { cases: 60 }) {
  const root = scratch({
    ...ticketDesk,
    'conclave.json': JSON.stringify({
      version: 1,
      groups: [{ name: 'Desk', members: ['Billing', 'Shipping'] }],
    }),
    'evals/team.json': '{ "type": "string" }',
    'evals/tickets.yaml':
      'agent: Billing\ngroup: Desk\ncases: tickets.csv\nscorers:\n  - { type: schema, schema: team.json }\n',
  });
  const config = openConfig(locateWorkspace(root));
  const parent = { kind: 'agent', name: 'Billing', genome: readSource(join(root, 'agents/agent_Billing')) };
  const request = EvolutionRequest.parse({ evaluation: 'tickets', budget });
  return {
    root,
    config,
    prepared: new PreparedEvolution(config, [parent], newPlan('Child', ['0']), request),
  };
}

test('it refuses to go on after a change to anything that bears on a score, and names the change', async () => {
  const { root, config, prepared } = prepare();
  const evolution = new Evolution(config, prepared.create());
  const resume = () => evolution.run({ isPaused: () => true });
  for (const [path, added, named] of [
    ['evals/team.json', ' ', "A scorer's file"],
    ['evals/tickets.yaml', 'timeout: 5\n', 'timeout'],
    ['evals/tickets.yaml', '  - { type: equals }\n', 'cases or scorers'],
    ['agents/agent_Shipping/agent.ts', '// Edited.\n', 'another agent of the group'],
  ]) {
    const before = readFileSync(join(root, path));
    appendFileSync(join(root, path), added);
    await expect(resume()).rejects.toThrow(named);
    writeFileSync(join(root, path), before);
  }
  await resume();
  config.providers.save({ name: 'new', settings: { preset: 'ollama', model: 'qwen3' } });
  await expect(resume()).rejects.toThrow('The default model');
});

test('an estimate writes nothing, and says how a budget in dollars can be passed', () => {
  const { config, prepared } = prepare({ dollars: 5 });
  expect(prepared.estimate().sentences.join(' ')).toMatch(/pass \$5.*can still pass the budget if/);
  expect(existsSync(runsDatabase(config.workspace))).toBe(false);
});

test("an estimate does not take a scripted model's run for a free one", async () => {
  const root = scratch();
  for (const path of ['agents/agent_Triage', 'evals'])
    cpSync(join(packageRoot, path), join(root, path), { recursive: true });
  const config = openConfig(locateWorkspace(root));
  const store = openRunStore(config.workspace);
  onTestFinished(() => store.close());
  const evaluation = readEvaluation(config.workspace, 'triage');
  const variant = variantOf(config, evaluation);
  await (await startRun({ store, config, evaluation, variant, cases: evaluation.cases.slice(0, 1) })).ended;

  const parent = { kind: 'agent', name: 'Triage', genome: readSource(variant.folder) };
  const request = EvolutionRequest.parse({ evaluation: 'triage', budget: { cases: 60 } });
  const { sentences } = new PreparedEvolution(config, [parent], newPlan('Child', ['0']), request).estimate();
  expect(sentences[0]).toContain('A scripted model answered');
});

test('a damaged journal is listed with its error, beside the others', () => {
  const { root, config, prepared } = prepare();
  prepared.create();
  prepared.create();
  appendFileSync(join(root, '.conclave/evolutions/1/events.jsonl'), '\n');
  appendFileSync(join(root, '.conclave/evolutions/2/events.jsonl'), '\ndamaged\n');
  const open = (id) => new Evolution(config, new Journal(config.workspace, id));
  expect(listEvolutions(config.workspace, open)).toMatchObject([
    { id: 2, status: 'unreadable', error: { where: { line: 2 } } },
    { id: 1, status: 'paused' },
  ]);
});

test('a case is left out if it repeats another in other spelling, or begins its conversation', () => {
  const cases = [
    { input: 'A refund' },
    { input: ' a  REFUND' },
    { input: { a: 1, b: 2 } },
    { input: { b: 2, a: 1 } },
    { input: 'Hi' },
    { input: 'Hi', followUps: ['Late'] },
    { input: 'Hi', followUps: ['Broken'] },
  ];
  expect(usableCases(cases, 0).map((each) => cases.indexOf(each))).toEqual([0, 2, 5, 6]);
});
