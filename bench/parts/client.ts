import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { relayLine } from '../../src/protocol/framing.ts';
import { Echoes } from '../load/echoes.ts';
import { describeFaults, requireWhole } from '../load/order.ts';
import { atLeast, compared, oneIn } from '../support/figures.ts';
import { addAgent, serveHost, startAgent } from '../support/host.ts';
import { type Bench, type Benchmark, newWorkspace } from '../support/part.ts';
import { LOOPBACK, listenAnywhere, relayPort } from '../support/ports.ts';
import { type Argv, benchPath, conclaveArgv, cpuSeconds, startProgram } from '../support/processes.ts';
import { interleave } from '../support/sampling.ts';

/** This many messages are in flight, so that Summoner's client, which polls, never runs out of work. */
const WINDOW = 2048;

/** Starts an agent, and stands in for its relay. */
async function standIn(bench: Bench, command: (port: string) => Argv): Promise<Echoes> {
  const { server, port } = await listenAnywhere();
  bench.defer(() => server.close());
  const connected = once(server, 'connection');
  const { failed } = await startProgram(bench, newWorkspace(bench), command(String(port)));
  const [socket] = (await Promise.race([connected, failed])) as [Socket];
  bench.defer(() => socket.destroy());
  const echoes = new Echoes(socket, (envelope) => relayLine('127.0.0.1:50000', envelope));
  await echoes.stream(1, WINDOW);
  return echoes;
}

export const client: Benchmark = async function* (bench) {
  const { summoner: interpreter } = bench.peers;
  const ours = (name: string) =>
    standIn(bench, (port) =>
      conclaveArgv(newWorkspace(bench), 'run', benchPath('agents', name), '--port', port, '--', port),
    );
  const agents = { TypeScript: await ours('Echo'), Python: await ours('PythonEcho') };
  const script = benchPath('agents', 'PythonEcho', 'agent.py');
  const summoner = interpreter ? await standIn(bench, (port) => [interpreter, script, port]) : undefined;

  const medians = await interleave(
    bench.rounds,
    [agents.TypeScript, summoner, agents.Python],
    async (echoes) => ({
      rate: (await echoes.stream(2, WINDOW)).perSecond,
      trip: await echoes.roundTrip(1),
    }),
  );
  for (const [language, rate, trip] of [
    ['TypeScript', atLeast(15), oneIn(100)],
    ['Python', atLeast(1), oneIn(30)],
  ] as const) {
    const agent = agents[language];
    requireWhole(`Our ${language} agent`, agent.faults);
    yield compared(
      `${language}: echoes a second`,
      [medians(agent, 'rate'), medians(summoner, 'rate')],
      '',
      rate,
    );
    yield compared(
      `${language}: round trip`,
      [medians(agent, 'trip'), medians(summoner, 'trip')],
      'ms',
      trip,
    );
  }
  const faults = summoner && describeFaults(summoner.faults);
  if (faults) yield { what: "Summoner's client", ours: '', against: faults };
};

/** The agent runs under a host, as it does in the app, with tracing switched on and off. */
export const tracing: Benchmark = async function* (bench) {
  const workspace = newWorkspace(bench);
  addAgent(workspace, 'Echo');
  const { api } = await serveHost(bench, workspace);
  const pid = await startAgent(api, 'Echo');
  const socket = connect({ host: LOOPBACK, port: await relayPort(api), noDelay: true });
  bench.defer(() => socket.destroy());
  const echoes = new Echoes(socket);
  await echoes.stream(1, WINDOW);

  const medians = await interleave(bench.rounds, [true, false], async (tracing) => {
    await api.debugger.setTracing({ tracing });
    await echoes.stream(0.3, WINDOW);
    const before = cpuSeconds(pid);
    const { echoed, perSecond } = await echoes.stream(2, WINDOW);
    return { perSecond, perCpuSecond: echoed / (cpuSeconds(pid) - before) };
  });
  requireWhole('The traced agent', echoes.faults);
  // The host shares the processors, and could hide the agent's own cost in the first figure.
  for (const [key, per] of [
    ['perSecond', 'a second'],
    ['perCpuSecond', "for each of the agent's CPU-seconds"],
  ] as const) {
    yield compared(
      `Echoes ${per}, traced against not`,
      [medians(true, key), medians(false, key)],
      '',
      atLeast(0.7),
    );
  }
};
