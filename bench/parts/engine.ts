import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Api } from '../../src/api/client.ts';
import type { Exchange } from '../../src/model/chat.ts';
import { atMost, compared, oneIn } from '../support/figures.ts';
import { addAgent, serveHost, startAgent } from '../support/host.ts';
import { type Bench, type Benchmark, newWorkspace, scoped } from '../support/part.ts';
import { benchPath, cpuSeconds } from '../support/processes.ts';
import { interleave } from '../support/sampling.ts';
import { TURNS, type TurnCost, WARM_UP_LENGTH } from '../support/turn-cost.ts';

const run = promisify(execFile);
const langGraph = benchPath('peers', 'langgraph');

type Subject = () => Promise<Record<keyof TurnCost, number>>;

async function installLangGraph(): Promise<void> {
  if (existsSync(join(langGraph, 'node_modules', '.package-lock.json'))) return;
  console.error('Installing LangGraph.js, once.');
  await run('npm', ['ci', '--ignore-scripts'], { cwd: langGraph });
}

const inProcess =
  (bench: Bench, script: string, ...args: string[]): Subject =>
  async () => {
    const argv = ['--conditions=conclave-source', script, newWorkspace(bench).root, ...args];
    // With no environment, no LangSmith setting of the caller's can send traces anywhere.
    return JSON.parse((await run(process.execPath, argv, { env: {} })).stdout);
  };

async function runThread({ chat }: Api, turns: number): Promise<void> {
  const { request } = await chat.send({ agent: 'Turns', payload: String(turns) });
  let last: Exchange | undefined;
  for await (const exchange of await chat.follow({ request })) last = exchange;
  if (last?.answer !== String(turns))
    throw new Error(`A thread did not take ${turns} turns: ${JSON.stringify(last)}`);
}

/** Counts the time of the agent and of the host. Both are new in each round, and warm up as the others do. */
const throughHost =
  (outer: Bench): Subject =>
  () =>
    scoped(outer, async (bench) => {
      const workspace = newWorkspace(bench);
      addAgent(workspace, 'Turns');
      const { api, pid } = await serveHost(bench, workspace);
      const pids = [pid, await startAgent(api, 'Turns')];
      for (let done = 0; done < TURNS; done += WARM_UP_LENGTH) await runThread(api, WARM_UP_LENGTH);
      const before = cpuSeconds(...pids);
      await runThread(api, TURNS);
      return { microseconds: (1e6 * (cpuSeconds(...pids) - before)) / TURNS, bytes: Number.NaN };
    });

export const engine: Benchmark = async function* (bench) {
  await installLangGraph();
  const hosted = throughHost(bench);
  const long = inProcess(bench, benchPath('peers', 'our-engine.ts'), String(TURNS));
  const short = inProcess(bench, benchPath('peers', 'our-engine.ts'), '10');
  const hops = inProcess(bench, benchPath('peers', 'bare-hops.ts'));
  // Its third mode, `exit`, stores nothing until the run ends, so its turns are not durable.
  const modes = ['sync', 'async'].map((mode) =>
    inProcess(bench, join(langGraph, 'turns.ts'), String(TURNS), mode),
  );

  const medians = await interleave(bench.rounds, [hosted, hops, long, ...modes, short], (measure) =>
    measure(),
  );
  const best = (key: keyof TurnCost) => Math.min(...modes.map((mode) => medians(mode, key)));
  const cost = medians(long, 'microseconds');
  yield compared(
    'CPU for a turn through the host, at 1,000 turns, against LangGraph.js',
    [medians(hosted, 'microseconds'), best('microseconds')],
    'µs',
    oneIn(6),
  );
  yield compared('Its hops alone, with no work', [medians(hops, 'microseconds'), best('microseconds')], 'µs');
  yield compared('A turn as a library, with no host', [cost, best('microseconds')], 'µs', oneIn(6));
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
