import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { Asker } from '../../src/model/asking/asker.ts';
import { askingLine, readAsking } from '../../src/model/asking/wire.ts';
import { readRelayed } from '../../src/model/messages/payload.ts';
import { LineReader } from '../../src/protocol/index.ts';
import { Echoes, TEXT } from '../load/echoes.ts';
import { requireWhole } from '../load/order.ts';
import { compared, measured } from '../support/figures.ts';
import { addAgent, serveHost, startAgent } from '../support/host.ts';
import { type Benchmark, newWorkspace } from '../support/part.ts';
import { LOOPBACK, relayPort } from '../support/ports.ts';
import { interleave, median, timed } from '../support/sampling.ts';

const AGENTS = { TypeScript: 'Answerer', Python: 'PythonAnswerer' };
const CROWD = 1000;

/** The agents run under a host with its default settings, so every message is stored and traced. */
export const asking: Benchmark = async function* (bench) {
  const workspace = newWorkspace(bench);
  for (const name of Object.values(AGENTS)) addAgent(workspace, name);
  const { api } = await serveHost(bench, workspace);
  const port = await relayPort(api);

  async function dial() {
    const socket = connect({ host: LOOPBACK, port, noDelay: true });
    bench.defer(() => socket.destroy());
    await once(socket, 'connect');
    return socket;
  }

  /** A connection lasts for one measurement, so that it is not a further peer during the next. */
  async function withAsker<T>(work: (ask: (agent: string, seq: number) => Promise<void>) => Promise<T>) {
    const socket = await dial();
    const asker = new Asker((message) => socket.write(`${askingLine(message)}\n`));
    const line = (text: string) => {
      const sent = readRelayed(text);
      const message = sent && readAsking(sent.content);
      if (message) asker.receive(message, sent.address);
    };
    const lines = new LineReader({ line, skipped() {} });
    socket.on('data', (chunk: Buffer) => lines.push(chunk));
    return work(async (agent, seq) => {
      const given = { seq, text: TEXT };
      const { payload, from } = await asker.ask(agent, given).answer;
      if (from !== agent || !isDeepStrictEqual(payload, given))
        throw new Error(`Ask ${seq} got another's answer.`);
    }).finally(() => socket.destroy());
  }

  const askTrip = (agent: string) =>
    withAsker(async (ask) => {
      const times: number[] = [];
      for (const end = performance.now() + 1000; performance.now() < end; await sleep(Math.random() * 4))
        times.push(await timed(() => ask(agent, times.length)));
      return median(times);
    });

  async function messageTrip(): Promise<number> {
    const socket = await dial();
    const echoes = new Echoes(socket);
    const trip = await echoes.roundTrip(300, 4);
    socket.destroy();
    requireWhole('The answerer', echoes.faults);
    return trip;
  }

  for (const [language, agent] of Object.entries(AGENTS)) {
    await startAgent(api, agent);
    const trips = [() => askTrip(agent), messageTrip] as const;
    for (const warmUp of trips) await warmUp();
    const medians = await interleave(bench.rounds, trips, async (measure) => ({ trip: await measure() }));
    const what = `${language}: an ask's round trip, against a bare message's`;
    yield compared(what, [medians(trips[0], 'trip'), medians(trips[1], 'trip')], 'ms');
    await api.agents.stop({ names: [agent] });
  }

  for (const agent of Object.values(AGENTS)) await startAgent(api, agent);
  const agentFor = (seq: number) => (seq % 2 === 0 ? AGENTS.TypeScript : AGENTS.Python);
  const crowd = await interleave(bench.rounds, ['both'], () =>
    withAsker(async (ask) => ({
      all: await timed(() => Promise.all(Array.from({ length: CROWD }, (_, seq) => ask(agentFor(seq), seq)))),
    })),
  );
  yield measured(
    '1,000 asks at once, half to each language, until each has its own answer',
    crowd('both', 'all'),
    'ms',
  );
};
