import { once } from 'node:events';
import { existsSync, truncateSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import type { ScratchWorkspace } from '../../e2e/support/workspace.ts';
import type { Api } from '../../src/api/client.ts';
import { errorInfo } from '../../src/base/errors.ts';
import { FanOut } from '../load/fan-out.ts';
import { requireWhole } from '../load/order.ts';
import { atMost, measured } from '../support/figures.ts';
import { serveHost, startAgent } from '../support/host.ts';
import { type Bench, type Benchmark, newWorkspace, scoped } from '../support/part.ts';
import { LOOPBACK, relayPort } from '../support/ports.ts';
import { megabytes } from '../support/processes.ts';
import { poll, timed } from '../support/sampling.ts';

const MIB = 2 ** 20;

interface BenchWithHost extends Bench {
  api: Api;
  workspace: ScratchWorkspace;
}

async function peerOf({ api, defer }: BenchWithHost): Promise<Socket> {
  const socket = connect(await relayPort(api), LOOPBACK).on('error', () => {});
  defer(() => socket.destroy());
  await once(socket, 'connect');
  return socket;
}

async function refused(code: string, call: Promise<unknown>): Promise<void> {
  const got = await call.then(
    () => 'no error',
    (error) => errorInfo(error).code,
  );
  if (got !== code) throw new Error(`Expected ${code}, and got ${got}.`);
}

/** The file is sparse, so that making it costs nothing. */
const gigabyte = ({ workspace }: BenchWithHost, path: string) =>
  truncateSync(workspace.write(path, '['), 1024 * MIB);

const found = (api: Api, filter: string) => async () =>
  (await api.messages.page({ filter })).messages.length > 0;

/** Each goes far past one limit, and resolves with the milliseconds until it was refused. */
const excesses: Record<string, (bench: BenchWithHost) => Promise<number>> = {
  async 'A line of 1 GB'(bench) {
    const peer = await peerOf(bench);
    const chunk = Buffer.alloc(MIB, 'x');
    const warned = timed(() => once(peer, 'data'));
    for (let sent = 0; sent < 1024; sent++) if (!peer.write(chunk)) await once(peer, 'drain');
    peer.write('\nafterwards\n');
    await poll('the next line', found(bench.api, 'afterwards'));
    return warned;
  },
  'JSON 1,000,000 levels deep': ({ api }) =>
    timed(() => refused('too_deep', api.messages.send({ text: '['.repeat(1e6) }))),
  async 'A peer that never reads'(bench) {
    const [, sender] = [await peerOf(bench), await peerOf(bench)];
    const line = `${'x'.repeat(50_000)}\n`;
    const dropped = async () => (await bench.api.messages.relay.status()).peers.length === 1;
    return timed(async () => {
      for (let sent = 0; sent < 1000 && !(await dropped()); sent++)
        if (!sender.write(line)) await once(sender, 'drain');
      await poll('the reason', found(bench.api, '"not reading"'));
    });
  },
  'A DNA file of 1 GB'(bench) {
    gigabyte(bench, 'agents/agent_Vast/dna.json');
    return seen(bench).then(() =>
      timed(() => refused('too_large', bench.api.dna.openAgent({ agent: 'Vast' }))),
    );
  },
  async 'A config of 1 GB'(bench) {
    bench.workspace.write('agents/agent_Vast/agent.ts', '');
    gigabyte(bench, 'agents/agent_Vast/agent.json');
    await seen(bench);
    return timed(() => refused('too_large', bench.api.agents.config.get({ name: 'Vast' })));
  },
};

const seen = ({ api }: BenchWithHost) =>
  poll('the agent', async () => (await api.agents.list()).agents.length > 0);

/** The history is not refused but pruned, so what counts is that it stays at its limit. */
async function fullHistory(bench: Bench): Promise<number> {
  const { api } = await serveHost(bench, newWorkspace(bench));
  await api.app.setLimits({ ...(await api.app.limits()), historyBytes: 10 * MIB });
  const fanOut = await new FanOut().connect(await relayPort(api), 2);
  requireWhole('The relay', (await fanOut.run({ seconds: 5 })).faults);
  const { bytes, pruned } = await api.messages.history();
  if (pruned === 0) throw new Error('The history never reached its limit.');
  return bytes / MIB;
}

const slowAgent = `import { setTimeout as sleep } from 'node:timers/promises';
import { createAgent } from 'conclave';
const agent = createAgent({ name: 'Slow' });
agent.receive('any', () => sleep(10));
await agent.run();
`;

/** The milliseconds from SIGTERM to the host's end, while two traced agents are far behind. */
async function quitUnderLoad(bench: Bench): Promise<number> {
  const workspace = newWorkspace(bench);
  const names = ['First', 'Second'];
  for (const name of names) workspace.write(`agents/agent_${name}/agent.ts`, slowAgent);
  const { api, pid } = await serveHost(bench, workspace);
  for (const name of names) await startAgent(api, name);
  const sender = (await peerOf({ ...bench, api, workspace })).resume();
  for (let n = 0; n < 60_000; n++)
    if (!sender.write(`${JSON.stringify({ n, text: 'x'.repeat(1000) })}\n`)) await once(sender, 'drain');
  process.kill(pid);
  return timed(() => poll("the host's end", () => !existsSync(`/proc/${pid}`)));
}

export const limits: Benchmark = async function* (outer) {
  for (const [what, exceed] of Object.entries(excesses)) {
    yield* await scoped(outer, async (bench) => {
      const workspace = newWorkspace(bench);
      const { api, pid } = await serveHost(bench, workspace);
      const before = megabytes(pid, 'VmHWM');
      return [
        measured(`${what}: refused after`, await exceed({ ...bench, api, workspace }), 'ms', atMost(2000)),
        measured(`${what}: the host's peak grew by`, megabytes(pid, 'VmHWM') - before, 'MB', atMost(128)),
      ];
    });
  }
  yield measured(
    'A history limited to 10 MB, after 5 s flat out',
    await scoped(outer, fullHistory),
    'MB',
    atMost(10),
  );
  yield measured(
    'Quitting after 60,000 messages to slow agents',
    await scoped(outer, quitUnderLoad),
    'ms',
    atMost(5000),
  );
};
