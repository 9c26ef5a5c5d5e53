import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { atMost, compared, oneIn } from '../support/figures.ts';
import { type Benchmark, newWorkspace } from '../support/part.ts';
import { benchPath } from '../support/processes.ts';
import { interleave } from '../support/sampling.ts';
import type { TurnCost } from '../support/turn-cost.ts';

const run = promisify(execFile);
const langGraph = benchPath('peers', 'langgraph');

type Subject = [script: string, length: string, ...rest: string[]];

async function installLangGraph(): Promise<void> {
  if (existsSync(join(langGraph, 'node_modules', '.package-lock.json'))) return;
  console.error('Installing LangGraph.js, once.');
  await run('npm', ['ci', '--ignore-scripts'], { cwd: langGraph });
}

export const engine: Benchmark = async function* (bench) {
  await installLangGraph();
  const long: Subject = [benchPath('peers', 'our-engine.ts'), '1000'];
  const short: Subject = [long[0], '10'];
  // Its third mode, `exit`, stores nothing until the run ends, so its turns are not durable.
  const modes = ['sync', 'async'].map((mode): Subject => [join(langGraph, 'turns.ts'), '1000', mode]);

  const medians = await interleave(bench.rounds, [long, ...modes, short], async ([script, ...args]) => {
    // With no environment, no LangSmith setting of the caller's can send traces anywhere.
    const { stdout } = await run(process.execPath, [script, newWorkspace(bench).root, ...args], { env: {} });
    return JSON.parse(stdout) as Record<keyof TurnCost, number>;
  });
  const best = (key: keyof TurnCost) => Math.min(...modes.map((mode) => medians(mode, key)));
  const cost = medians(long, 'microseconds');
  yield compared(
    'CPU for a turn at 1,000 turns, against LangGraph.js',
    [cost, best('microseconds')],
    'µs',
    oneIn(6),
  );
  yield compared(
    'The same, against ours at 10 turns',
    [cost, medians(short, 'microseconds')],
    'µs',
    atMost(1.25),
  );
  const bytes = medians(long, 'bytes');
  yield compared('Disk for a turn, against LangGraph.js', [bytes, best('bytes')], 'B');
  yield compared('The same, against 1 KB', [bytes, 1024], 'B', atMost(1.25));
};
