import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { atMost, compared } from '../support/figures.ts';
import { addAgent, serveHost, startAgent } from '../support/host.ts';
import { type Benchmark, newWorkspace } from '../support/part.ts';
import { type Argv, conclaveArgv, endedChildrenSeconds } from '../support/processes.ts';
import { interleave } from '../support/sampling.ts';

/** The system counts time in ticks of 10 ms, so each sample is of several runs. */
const RUNS = 10;

/** Measures the command's own processor time, over all its threads. The host's share is left out. */
export const command: Benchmark = async function* (bench) {
  const workspace = newWorkspace(bench);
  for (const name of ['Echo', 'PythonEcho', 'Answerer']) addAgent(workspace, name);
  await startAgent((await serveHost(bench, workspace)).api, 'Echo');
  // Extra certificates would add the same time to every Node, and so flatter the ratio.
  const env = {
    ...process.env,
    ...workspace.env,
    NODE_EXTRA_CA_CERTS: undefined,
    NODE_COMPILE_CACHE: undefined,
  };
  const run = ([file, ...args]: Argv) => promisify(execFile)(file, args, { env });

  workspace.write('empty.mjs', '');
  const node: Argv = [process.execPath, `${workspace.root}/empty.mjs`];
  const list = conclaveArgv(workspace, 'ls');
  const other = conclaveArgv(workspace, 'budget', 'ls');
  await run(other);
  if (!/^Echo .* connected/m.test((await run(list)).stdout)) throw new Error('The agent is not listed.');

  const medians = await interleave(bench.rounds, [list, node, other], async (argv) => {
    const before = endedChildrenSeconds();
    for (let done = 0; done < RUNS; done++) await run(argv);
    return { ms: (1000 * (endedChildrenSeconds() - before)) / RUNS };
  });
  const against = (argv: Argv): [number, number] => [medians(argv, 'ms'), medians(node, 'ms')];
  yield compared('`conclave ls`, against bare Node', against(list), 'ms', atMost(2));
  yield compared('`conclave budget ls`, which loads all commands', against(other), 'ms');
};
