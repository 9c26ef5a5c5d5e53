// Starts the lessons of Summoner's course on Conclave, from a scratch copy of their repository.
//
//   node scripts/public-agents/lessons.ts PATH [--only PATTERN]
//
// PATH is a checkout of Summoner-Network/learn-summoner. Most lessons name a public relay. Each is held on a private
// one here, and can reach no other host.

import assert from 'node:assert/strict';
import { cpSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { parseArgs } from 'node:util';
import { runChecks } from './checks.ts';
import { startTestRun } from './test-run.ts';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { only: { type: 'string', default: '' } },
});
const [repository] = positionals;
if (!repository || !existsSync(join(repository, 'learn', 'template'))) {
  console.error('Name a checkout of learn-summoner: node scripts/public-agents/lessons.ts PATH');
  process.exit(2);
}

const copy = mkdtempSync(join(tmpdir(), 'lessons '));
cpSync(repository, copy, { recursive: true, filter: (path) => basename(path) !== '.git' });

/** The last lesson, example_14, needs an account with a model's provider. */
const lessons = ['template', ...Array.from({ length: 13 }, (_, index) => `example_${index + 1}`)];

async function start(lesson: string): Promise<void> {
  await using testRun = await startTestRun(copy);
  const agent = await testRun.launch(join(copy, 'learn', lesson));
  await agent.prints(/is in Conclave's Flow view/);
  testRun.say({ from: 'probe', to: null, message: 'Hello' });
  await testRun.delivered();
  const code = await agent.stop();
  assert(
    code === 0 && !/Traceback| ERROR /.test(agent.output()),
    `It ended with code ${code}:\n${agent.output().slice(-1500)}`,
  );
}

await runChecks(new Map(lessons.map((lesson) => [lesson, lesson])), start, values.only);
rmSync(copy, { recursive: true, force: true });
