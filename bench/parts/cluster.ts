import { once } from 'node:events';
import { connect } from 'node:net';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { onHost } from '../../src/api/on-host.ts';
import { modulePath } from '../../src/base/node/paths.ts';
import { parseAddress } from '../../src/relay/address.ts';
import { Hub } from '../../src/relay/hub.ts';
import { Bridge } from '../../src/relay/nats/bridge.ts';
import { OWN_TOKEN } from '../../src/workspace/secrets/control-tokens.ts';
import { openSecrets } from '../../src/workspace/secrets/secrets.ts';
import { contentOf } from '../load/numbered.ts';
import { faultsOf, Order, requireWhole } from '../load/order.ts';
import { type Figure, measured } from '../support/figures.ts';
import { reach } from '../support/host.ts';
import { type Bench, newWorkspace, scoped } from '../support/part.ts';
import { freePort } from '../support/ports.ts';
import { cpuSeconds, startProgram } from '../support/processes.ts';
import { median, poll, quantile, timed } from '../support/sampling.ts';

const SECONDS = 8;

export async function* cluster(bench: Bench): AsyncIterable<Figure> {
  const { nats } = bench.peers;
  if (!nats) {
    yield { what: 'A cluster, which needs --nats', ours: '', verdict: 'not measured' };
    return;
  }
  yield* await scoped(bench, async (own) => threeHosts(own, await startNats(own, nats)));
  for (const count of [10, 100]) {
    yield* await scoped(bench, async (own) => manyRelays(own, await startNats(own, nats), count));
  }
}

interface Server {
  address: string;
  pid: number;
}

async function startNats(bench: Bench, program: string): Promise<Server> {
  const [workspace, port] = [newWorkspace(bench), await freePort()];
  const flags = ['-js', '-a', '127.0.0.1', '-p', `${port}`, '-sd', workspace.root];
  const { pid } = await startProgram(bench, workspace, [program, ...flags]);
  return { address: `127.0.0.1:${port}`, pid };
}

/** Calls `send` with each number, evenly in time. Returns the share of a core that each meter counted. */
async function paced(rate: number, send: (number: number) => void, meters: (() => number)[]) {
  const [before, began] = [meters.map((read) => read()), performance.now()];
  const elapsed = () => (performance.now() - began) / 1000;
  for (let sent = 0; sent < rate * SECONDS; await sleep(1)) {
    while (sent < rate * Math.min(SECONDS, elapsed())) send(sent++);
  }
  return () => meters.map((read, at) => (100 * (read() - (before[at] ?? 0))) / SECONDS);
}

async function startMember(bench: Bench, server: Server, name: string) {
  const workspace = newWorkspace(bench);
  const flags = ['--relay-port=0', `--nats=${server.address}`, `--name=${name}`, '--allow-control'];
  const serve = [modulePath('cli/main'), `--workspace=${workspace.root}`, 'serve', ...flags];
  const { failed } = await startProgram(bench, workspace, [process.execPath, ...serve]);
  const { api, pid } = await Promise.race([reach(bench, workspace), failed]);
  await poll('NATS', async () => (await api.messages.relay.status()).bridge?.connected);
  const { state } = await api.messages.relay.status();
  if (state.type !== 'listening') throw new Error(`${name} has no relay.`);
  const socket = connect({ ...parseAddress(state.address), noDelay: true });
  bench.defer(() => socket.destroy());
  await once(socket, 'connect');
  return { api, pid, socket, name, token: openSecrets(workspace).get(OWN_TOKEN) ?? '' };
}

async function threeHosts(bench: Bench, server: Server): Promise<Figure[]> {
  const rate = 1000;
  const sender = await startMember(bench, server, 'a');
  const [near, far] = [await startMember(bench, server, 'b'), await startMember(bench, server, 'c')];
  const sentAt: number[] = [];
  const delays: number[] = [];
  const orders = [near, far].map(({ socket }) => {
    const order = new Order();
    createInterface({ input: socket }).on('line', (line) => {
      const number = Number(/@(\d+)/.exec(line)?.[1]);
      order.take(number);
      delays.push(performance.now() - (sentAt[number] ?? 0));
    });
    return order;
  });
  const send = (number: number) => {
    sentAt[number] = performance.now();
    sender.socket.write(`${contentOf(number)}\n`);
  };
  const meters = [sender, near, server].map(
    ({ pid }) =>
      () =>
        cpuSeconds(pid),
  );
  const shares = await paced(rate, send, meters);
  await poll('the messages', () => orders.every(({ next }) => next === sentAt.length));
  const [sending = 0, hearing = 0, nats = 0] = shares();
  requireWhole('Three hosts', faultsOf(orders, sentAt.length));

  await sender.api.cluster.unlock({ host: near.name, token: near.token });
  const there = onHost(sender.api, near.name);
  const calls = [];
  for (let call = 0; call < 200; call++) calls.push(await timed(() => there.app.info()));
  const what = 'Three recording hosts, 1,000 messages/s';
  return [
    measured(`${what}: median delay`, median(delays), 'ms'),
    measured(`${what}: p99 delay`, quantile(delays, 0.99), 'ms'),
    measured(`${what}: the sender's host`, sending, '% of a core'),
    measured(`${what}: each other host`, hearing, '% of a core'),
    measured(`${what}: NATS`, nats, '% of a core'),
    measured("A call to another host's API: median", median(calls), 'ms'),
  ];
}

/** The relays share this process and send in turn, so that no two messages travel in one batch. */
async function manyRelays(bench: Bench, server: Server, count: number): Promise<Figure[]> {
  const rate = 100;
  const hubs = Array.from({ length: count }, () => new Hub());
  for (const [at, hub] of hubs.entries()) {
    const bridge = new Bridge(hub, { urls: server.address, name: `relay-${at}`, env: {} });
    bridge.open();
    bench.defer(() => bridge.close());
    await poll('NATS', () => bridge.status().connected);
  }
  const send = (number: number) => hubs[number % count]?.inject(contentOf(number));
  const shares = await paced(rate, send, [() => cpuSeconds(server.pid), () => cpuSeconds(process.pid)]);
  await poll('the messages', () => hubs.every(({ relayed }) => relayed >= rate * SECONDS));
  const [nats = 0, relays = 0] = shares();
  if (hubs.some(({ relayed }) => relayed !== rate * SECONDS)) throw new Error('A message was repeated.');
  const what = `${count} relays, 100 messages/s in all`;
  return [
    measured(`${what}: NATS`, nats, '% of a core'),
    measured(`${what}: each relay`, relays / count, '% of a core'),
  ];
}
