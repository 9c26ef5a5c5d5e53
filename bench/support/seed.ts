import type { ScratchWorkspace } from '../../e2e/support/workspace.ts';
import { defaultLimits } from '../../src/base/limits.ts';
import { encodeEnvelope } from '../../src/protocol/encode.ts';
import { relayLine } from '../../src/protocol/framing.ts';
import { ThreadBuilder } from '../../src/store/loom/test-support/thread-builder.ts';
import { openStore, type Store } from '../../src/store/store.ts';
import { prepareWorkspace } from '../../src/workspace/workspace.ts';

const BATCH = 1000;
const AGENTS = ['seller', 'buyer', 'auditor', 'reporter'];
const KINDS = ['offer', 'bid', 'receipt', 'report'];
const addressOf = (n: number) => `127.0.0.1:${5000 + (n % AGENTS.length)}`;
const names = new Map(AGENTS.map((name, at) => [addressOf(at), name]));

export const NEEDLES = 20;

/** Every size has the same needles, evenly spread, so that a search has as much to find in each. */
const noteOf = (n: number, size: number) =>
  n % (size / NEEDLES) === 7 ? 'a needle in the lot' : 'the usual terms apply to this lot';

/** Fills a workspace's database before its host starts. */
export function seed(workspace: ScratchWorkspace, fill: (store: Store) => void): void {
  prepareWorkspace(workspace);
  const store = openStore(workspace.database);
  fill(store);
  // A read brings the loom's index up to date, as the app's would have long since.
  store.loom.spend();
  store.close();
}

/** Adds messages from four agents in turn. Message `n` has the order `order-n`. */
export function addMessages({ messages }: Store, size: number): void {
  function line(n: number): string {
    const payload = {
      order: `order-${n}`,
      kind: KINDS[n % 4],
      to: AGENTS[(n + 1) % 4],
      price: n % 997,
      note: noteOf(n, size),
    };
    return `${relayLine(addressOf(n), encodeEnvelope(payload))}\n`;
  }
  const start = Date.now() - size;
  for (let done = 0; done < size; done += BATCH) {
    const envelopes = Buffer.from(Array.from({ length: BATCH }, (_, n) => line(done + n + 1)).join(''));
    const arrivals = [{ at: start + done, bytes: envelopes.length }];
    messages.append({ envelopes, arrivals, names, secrets: [], historyBytes: defaultLimits.historyBytes });
  }
}

/** Adds threads of ten turns. The newest is titled `Task ${turns}`. */
export function addThreads({ loom }: Store, turns: number): void {
  const start = Date.now() - 3 * turns;
  for (let n = 0; n < turns; ) {
    const thread = new ThreadBuilder({ at: start + 3 * n, agent: AGENTS[(n / 10) % 4] }).intent(
      `Task ${n + 10}`,
    );
    do thread.turn({ text: `Step ${++n}: ${noteOf(n, turns)}` });
    while (n % 10 > 0);
    loom.append(thread.end().entries);
  }
}
