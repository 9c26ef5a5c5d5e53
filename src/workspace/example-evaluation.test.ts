import { appendFileSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith } from '../client/test-support/setup.ts';
import { placeExampleEvaluation } from './example-evaluation.ts';
import { locateWorkspace } from './workspace.ts';

test("the demo's evaluation is placed once, and never over the user's files", () => {
  const root = folderWith({ 'evals/triage.yaml': 'agent: Triage\n' });
  const read = (name) => readFileSync(join(root, 'evals', name), 'utf8');
  placeExampleEvaluation(locateWorkspace(root), 'DemoTriage');
  appendFileSync(join(root, 'evals', 'demo-triage.csv'), 'One of my own,other\n');
  placeExampleEvaluation(locateWorkspace(root), 'DemoTriage');

  expect(readdirSync(join(root, 'evals'))).toEqual(['demo-triage.csv', 'demo-triage.yaml', 'triage.yaml']);
  expect(read('triage.yaml')).toBe('agent: Triage\n');
  expect(read('demo-triage.yaml')).toMatch(/model-labelled.*agent: DemoTriage\ncases: demo-triage\.csv\n/s);
  expect(read('demo-triage.csv')).toContain('One of my own');
});
