// Reads a message history of ten thousand and one of a million, and prints the ratio of their CPU times.
//
//   node bench/history.ts [LARGE]
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { encodeEnvelope } from '../src/protocol/encode.ts';
import { relayLine } from '../src/protocol/framing.ts';
import { openStore } from '../src/store/store.ts';

const SIZES = [10_000, Number(process.argv[2] ?? 1_000_000)];
const BATCH = 1000;
const ROUNDS = 31;
const AGENTS = ['seller', 'buyer', 'auditor', 'reporter'];
const KINDS = ['offer', 'bid', 'receipt', 'report'];
const names = new Map(AGENTS.map((name, at) => [`127.0.0.1:${5000 + at}`, name]));

/** Every size has the same twenty needles, evenly spread, so that a search does equal work in each. */
function line(n: number, size: number): string {
  const note = n % (size / 20) === 7 ? 'a needle in the lot' : 'the usual terms apply to this lot';
  const payload = { kind: KINDS[n % 4], to: AGENTS[(n + 1) % 4], order: `order-${n}`, price: n % 997, note };
  return `${relayLine(`127.0.0.1:${5000 + (n % 4)}`, encodeEnvelope(payload))}\n`;
}

function fill(file: string, size: number): void {
  const store = openStore(file);
  for (let at = 0; at < size; at += BATCH) {
    const envelopes = Buffer.from(Array.from({ length: BATCH }, (_, n) => line(at + n, size)).join(''));
    const arrivals = [{ at, bytes: envelopes.length }];
    store.messages.append({ envelopes, arrivals, names, secrets: [], historyBytes: 2 ** 31 });
  }
  store.close();
  console.log(`${size} messages: ${Math.round(statSync(file).size / size)} bytes each on disk`);
}

function search(filter: string) {
  return ({ messages }) => {
    for (let found = 0, before; found < 200; ) {
      const page = messages.summaries({ filter, before, limit: 200 - found });
      found += page.messages.length;
      before = page.next;
      if (before === undefined) break;
    }
  };
}

const tasks = {
  open(_, __, file) {
    const store = openStore(file);
    store.messages.history();
    store.messages.count({});
    store.messages.summaries({});
    store.close();
  },
  scroll: ({ messages }, size) => messages.summaries({ before: size / 2 }),
  'jump to a time': ({ messages }, size) => messages.summaries({ until: size / 3 }),
  'common word': search('usual'),
  'rare word': search('needle'),
  'absent word': search('zebra'),
  'one value': search('order:order-4242'),
  'two fields': search('from:seller kind:offer'),
  'sender and rare word': search('from:reporter needle'),
  'two common fields, never together': search('from:seller kind:bid'),
};

const folder = mkdtempSync(join(tmpdir(), 'conclave-bench-'));
try {
  const files = SIZES.map((size) => join(folder, `${size}.db`));
  for (const [at, size] of SIZES.entries()) fill(files[at], size);
  const stores = files.map((file) => openStore(file));
  for (const [name, task] of Object.entries(tasks)) {
    const times = SIZES.map(() => []);
    for (let round = 0; round < ROUNDS; round++) {
      for (const [at, size] of SIZES.entries()) {
        const start = process.cpuUsage();
        task(stores[at], size, files[at]);
        const { user, system } = process.cpuUsage(start);
        times[at].push((user + system) / 1000);
      }
    }
    const [small, large] = times.map((each) => each.sort((a, b) => a - b)[ROUNDS >> 1]);
    console.log(
      `${name.padEnd(36)} ${small.toFixed(2)} ms  ${large.toFixed(2)} ms  ${(large / small).toFixed(1)}×`,
    );
  }
  for (const store of stores) store.close();
} finally {
  rmSync(folder, { recursive: true });
}
