// Collects messages for a few seconds, and sends one report of them.
import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { createAgent } from 'conclave';
import { z } from 'zod';

const { values } = parseArgs({ options: { seconds: { type: 'string', default: '5' } } });
const seconds = Number(values.seconds);
if (!(seconds > 0)) throw new Error(`--seconds must be a number above 0, not "${values.seconds}".`);

const agent = createAgent({ name: 'Reporter' });

const Report = z.object({ kind: z.literal('report') });
const MAX_PEERS = 100;

const arrivals = new EventEmitter();
let batch = new Map<string, number>();

agent.receive('anything', function collect({ remote_addr, content }) {
  if (!remote_addr || Report.safeParse(content).success) return;
  // The batch is bounded, so that the report always fits in a line.
  const peer = batch.has(remote_addr) || batch.size < MAX_PEERS ? remote_addr : 'others';
  batch.set(peer, (batch.get(peer) ?? 0) + 1);
  arrivals.emit('message');
});

agent.send('report', async function report({ signal }) {
  if (batch.size === 0) await once(arrivals, 'message', { signal });
  // A stop cuts the wait short, and what was collected still goes out.
  await sleep(seconds * 1000, null, { signal }).catch(() => {});
  const peers = batch;
  batch = new Map();
  return { kind: 'report', messages: [...peers.values()].reduce((sum, count) => sum + count), peers };
});

await agent.run();
