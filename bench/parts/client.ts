import { connect } from 'node:net';
import type { Api } from '../../src/api/client.ts';
import { Echoes } from '../load/echoes.ts';
import { describeFaults, requireWhole } from '../load/order.ts';
import { atLeast, compared, oneIn } from '../support/figures.ts';
import { addAgent, serveHost, startAgent } from '../support/host.ts';
import { type Bench, type Benchmark, newWorkspace } from '../support/part.ts';
import { LOOPBACK, relayPort } from '../support/ports.ts';
import { benchPath, cpuSeconds, family, startProgram } from '../support/processes.ts';
import { interleave, poll } from '../support/sampling.ts';

/** This many messages are in flight, so that Summoner's client, which polls, never runs out of work. */
const WINDOW = 2048;

/** Summoner's client looks for work this often. */
const POLL_MS = 100;
const TRIPS = 21;

interface EchoAgent {
  api: Api;
  echoes: Echoes;
  /** The agent's processes, without the host. */
  pids: number[];
}

/** Starts a host with the app's defaults, has `start` put an agent on its relay, and joins that as a peer. */
async function onHost(
  bench: Bench,
  name: string,
  start: (api: Api, port: number) => Promise<number> = (api) => startAgent(api, name),
): Promise<EchoAgent> {
  const workspace = newWorkspace(bench);
  addAgent(workspace, name);
  const { api } = await serveHost(bench, workspace);
  const port = await relayPort(api);
  const pid = await start(api, port);
  const socket = connect({ host: LOOPBACK, port, noDelay: true });
  bench.defer(() => socket.destroy());
  const echoes = new Echoes(socket);
  await echoes.stream(1, WINDOW);
  return { api, echoes, pids: await family(pid) };
}

function onSummoner(bench: Bench, python: string): Promise<EchoAgent> {
  return onHost(bench, 'PythonEcho', async (api, port) => {
    const script = benchPath('agents', 'PythonEcho', 'agent.py');
    const { pid, failed } = await startProgram(bench, newWorkspace(bench), [python, script, String(port)]);
    const connected = poll(
      "Summoner's client",
      async () => (await api.messages.relay.status()).peers.length > 0,
      50,
    );
    await Promise.race([connected, failed]);
    return pid;
  });
}

async function flatOut({ echoes, pids }: EchoAgent): Promise<Record<'perSecond' | 'perCpuSecond', number>> {
  const before = cpuSeconds(...pids);
  const { echoed, perSecond } = await echoes.stream(2, WINDOW);
  return { perSecond, perCpuSecond: echoed / (cpuSeconds(...pids) - before) };
}

/** Every agent is on the recording relay of a host, and ours are traced, as in the app. */
export const client: Benchmark = async function* (bench) {
  const agents = { TypeScript: await onHost(bench, 'Echo'), Python: await onHost(bench, 'PythonEcho') };
  const summoner = bench.peers.summoner ? await onSummoner(bench, bench.peers.summoner) : undefined;

  const medians = await interleave(
    bench.rounds,
    [agents.TypeScript, summoner, agents.Python],
    async (agent) => ({ trip: await agent.echoes.roundTrip(TRIPS, POLL_MS), ...(await flatOut(agent)) }),
  );
  for (const [language, rate] of [
    ['TypeScript', atLeast(15)],
    ['Python', atLeast(2)],
  ] as const) {
    const agent = agents[language];
    requireWhole(`Our ${language} agent`, agent.echoes.faults);
    for (const [what, key, unit, target] of [
      ['echoes a second', 'perSecond', '', rate],
      ["echoes for each of the agent's CPU-seconds", 'perCpuSecond', '', undefined],
      ['round trip, with random arrivals', 'trip', 'ms', oneIn(language === 'Python' ? 30 : 100)],
    ] as const) {
      yield compared(`${language}: ${what}`, [medians(agent, key), medians(summoner, key)], unit, target);
    }
  }
  const faults = summoner && describeFaults(summoner.echoes.faults);
  if (faults) yield { what: "Summoner's client", ours: '', against: faults };
};

/** The agent runs under a host, as it does in the app, with tracing switched on and off. */
export const tracing: Benchmark = async function* (bench) {
  const agent = await onHost(bench, 'Echo');
  const medians = await interleave(bench.rounds, [true, false], async (tracing) => {
    await agent.api.debugger.setTracing({ tracing });
    await agent.echoes.stream(0.3, WINDOW);
    return flatOut(agent);
  });
  requireWhole('The traced agent', agent.echoes.faults);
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
