import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { ScratchWorkspace } from '../../e2e/support/workspace.ts';
import { packageRoot } from '../../src/base/node/paths.ts';
import { addressPath } from '../../src/workspace/host-address.ts';
import { atMost, compared, type Figure, oneIn } from '../support/figures.ts';
import { addAgent, serveHost, startAgent } from '../support/host.ts';
import { type Bench, type Benchmark, newWorkspace, scoped } from '../support/part.ts';
import { listenAnywhere } from '../support/ports.ts';
import { type Argv, benchPath, conclaveArgv, startProgram } from '../support/processes.ts';
import { interleave, poll, timed } from '../support/sampling.ts';

const FLEET = 50;
/** A single start is short and varies, so it is measured this many times in each round. */
const STARTS_PER_ROUND = 4;

/** Gives the milliseconds of one start. */
type Subject = () => Promise<number>;

/**
 * Node and Python run with their defaults and warm caches, and both sides of a comparison on the same Python. Extra
 * certificates would add the same time to every Node, and so flatter the ratios.
 */
function workspaceFor(bench: Bench): ScratchWorkspace {
  const workspace = newWorkspace(bench);
  Object.assign(workspace.env, {
    NODE_EXTRA_CA_CERTS: undefined,
    NODE_COMPILE_CACHE: undefined,
    PYTHONDONTWRITEBYTECODE: undefined,
    PYTHONPYCACHEPREFIX: join(workspace.root, '..', 'bytecode'),
    CONCLAVE_PYTHON: bench.peers.summoner,
  });
  return workspace;
}

/** The first start of each fills its caches, and is not counted. */
async function medians(rounds: number, subjects: (Subject | undefined)[]) {
  for (const subject of subjects) await subject?.();
  const median = await interleave(rounds, subjects, async (subject) => ({ ms: await subject() }));
  return ((subject?: Subject) => median(subject, 'ms')) as <Given extends Subject | undefined>(
    subject: Given,
  ) => Given extends Subject ? number : undefined;
}

/** From running a command until it has connected to a port. */
function fromCommand(bench: Bench, workspace: ScratchWorkspace, command: (port: string) => Argv): Subject {
  return () =>
    scoped(bench, async (inner) => {
      const { server, port } = await listenAnywhere();
      inner.defer(() => server.close());
      const connected = once(server, 'connection');
      const began = performance.now();
      const { failed } = await startProgram(inner, workspace, command(String(port)));
      const [socket] = await Promise.race([connected, failed]);
      const ms = performance.now() - began;
      socket.on('error', () => {}).resume();
      return ms;
    });
}

async function single(bench: Bench): Promise<Figure[]> {
  const { summoner } = bench.peers;
  const [alone, hosted] = [workspaceFor(bench), workspaceFor(bench)];
  for (const name of ['Echo', 'PythonEcho']) addAgent(hosted, name);
  const { api } = await serveHost(bench, hosted);

  const run = (name: string) =>
    fromCommand(bench, alone, (port) =>
      conclaveArgv(alone, 'run', benchPath('agents', name), '--port', port, '--', port),
    );
  const inApp = (name: string) => async () => {
    const ms = await timed(() => startAgent(api, name));
    await api.agents.stop({ names: [name] });
    return ms;
  };
  const node = fromCommand(bench, alone, (port) => [
    process.execPath,
    benchPath('peers', 'bare-socket.mjs'),
    port,
  ]);
  const script = benchPath('agents', 'PythonEcho', 'agent.py');
  const sdk = summoner ? fromCommand(bench, alone, (port) => [summoner, script, port]) : undefined;
  const rows = [
    ['TypeScript in the app, against bare Node', inApp('Echo'), node, 2],
    ['TypeScript by `conclave run`, against bare Node', run('Echo'), node, 2],
    ["Python in the app, against Summoner's SDK", inApp('PythonEcho'), sdk, 2.5],
    ["Python by `conclave run`, against Summoner's SDK", run('PythonEcho'), sdk, 2.5],
  ] as const;
  const ms = await medians(bench.rounds * STARTS_PER_ROUND, [node, sdk, ...rows.map(([, ours]) => ours)]);
  return rows.map(([what, ours, peer, bound]) => compared(what, [ms(ours), ms(peer)], 'ms', atMost(bound)));
}

/** Serves fifty instances of an example from the copy of Conclave whose command line is `cli`, and starts them all. */
async function fleetOf(bench: Bench, cli: string, name: string): Promise<Subject> {
  const workspace = workspaceFor(bench);
  workspace.add(name);
  const instances = Object.fromEntries(Array.from({ length: FLEET - 1 }, (_, at) => [at + 2, {}]));
  workspace.write(`agents/agent_${name}/agent.json`, JSON.stringify({ instances }));
  const args = [cli, `--workspace=${workspace.root}`];
  const { failed } = await startProgram(bench, workspace, [
    process.execPath,
    ...args,
    'serve',
    '--relay-port=0',
  ]);
  await Promise.race([poll('the host', async () => existsSync(addressPath(workspace))), failed]);
  const env = { ...process.env, ...workspace.env };
  const ask = (...words: string[]) => promisify(execFile)(process.execPath, [...args, ...words], { env });

  return async () => {
    const began = performance.now();
    const rows: { status: { type: string } }[] = JSON.parse((await ask('start', '--all', '--json')).stdout);
    const ms = performance.now() - began;
    const connected = rows.filter(({ status }) => status.type === 'connected').length;
    if (connected !== FLEET) throw new Error(`Only ${connected} of ${FLEET} connected.`);
    await ask('stop', '--all');
    return ms;
  };
}

async function fleet(bench: Bench, language: string, name: string): Promise<Figure> {
  const { firstRelease } = bench.peers;
  const ours = await fleetOf(bench, join(packageRoot, 'bin', 'conclave.js'), name);
  // The older checkout's own `bin` is avoided, since it would build its window and so write into that checkout.
  const before = firstRelease ? await fleetOf(bench, join(firstRelease, 'src/cli/main.ts'), name) : undefined;
  const ms = await medians(bench.rounds, [ours, before]);
  return compared(
    `Fifty ${language} agents, against the first release`,
    [ms(ours), ms(before)],
    'ms',
    oneIn(4),
  );
}

export const start: Benchmark = async function* (bench) {
  yield* await scoped(bench, single);
  yield await scoped(bench, (inner) => fleet(inner, 'TypeScript', 'Door'));
  yield await scoped(bench, (inner) => fleet(inner, 'Python', 'Turnstile'));
};
