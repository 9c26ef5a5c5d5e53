import { ConclaveError, type ErrorInfo, errorInfo } from '../../../base/errors.ts';
import { Listeners } from '../../../base/node/feed.ts';
import type { RecordedMessage } from '../../../model/messages/message.ts';
import type { HubEvent } from '../../../relay/events.ts';
import type { Hub } from '../../../relay/hub.ts';
import { countLines } from '../../../relay/line-splitter.ts';
import type { Arrival } from '../../../store/messages/arrivals.ts';
import type { Core } from '../core.ts';
import { PeerNames } from './peer-names.ts';

const GATHER_MS = 25;
const RETRY_MS = 1000;
const BATCH_BYTES = 1024 * 1024;
/** With this much waiting to be stored, senders are slowed. */
const BEHIND_BYTES = 4 * BATCH_BYTES;
/** What an entry takes in memory besides its text. */
const ENTRY_BYTES = 200;

interface Entry {
  arrival: Arrival;
  envelopes?: Buffer;
  bytes: number;
  stored?: PromiseWithResolvers<RecordedMessage>;
}

export type RecorderContext = Pick<Core, 'store' | 'secrets' | 'limits'>;

/**
 * Stores all that a hub relays, in batches. When the store is slow, senders are slowed. When it fails, the
 * relay goes on: what fits in memory waits for it, and the rest is counted and noted in the log.
 */
export class MessageRecorder {
  readonly names = new PeerNames();
  /** After each change to the history, and when recording fails or recovers. */
  readonly changed = new Listeners();
  error: ErrorInfo | undefined;
  readonly #hub: Hub;
  readonly #context: RecorderContext;
  readonly #unsubscribe: (() => void)[];
  readonly #waiting: Entry[] = [];
  #shared: Uint8Array = new Uint8Array();
  #waitingBytes = 0;
  #missed = 0;
  #timer: NodeJS.Timeout | undefined;
  #writing: Promise<void> = Promise.resolve();
  #closed = false;

  constructor(hub: Hub, context: RecorderContext) {
    this.#hub = hub;
    this.#context = context;
    this.#unsubscribe = [
      hub.events.add((event) => this.#take(event)),
      context.limits.onChange(() => void this.#prune()),
    ];
  }

  name(address: string, name: string): void {
    if (this.#closed || this.names.byAddress.get(address) === name) return;
    this.#context.store.messages.rename(address, name, this.names.set(address, name)).then(
      (renamed) => renamed && this.changed.emit(),
      (error) => this.#fail(error),
    );
  }

  /** Call right after injecting a line. Resolves with that line once it is stored, as from `sender` or else "You". */
  async injected(sender?: string): Promise<RecordedMessage> {
    // It need not be the last entry: relaying it may have disconnected a slow peer, which is recorded too.
    const entry = this.#waiting.findLast(({ arrival }) => isInjected(arrival));
    if (this.error || this.#closed || !entry) throw this.#notStored();
    Object.assign(entry.arrival, { injectedBy: sender });
    entry.stored = Promise.withResolvers();
    void this.flush();
    return entry.stored.promise;
  }

  /** Resolves once all that was relayed so far is stored, or has failed to be. */
  flush(): Promise<void> {
    this.#hub.flush();
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#writing = this.#writing.then(() => this.#write());
    return this.#writing;
  }

  async close(): Promise<void> {
    this.#hub.flush();
    this.#closed = true;
    for (const unsubscribe of this.#unsubscribe) unsubscribe();
    await this.flush();
  }

  #take(event: HubEvent): void {
    this.names.follow(event);
    const entry = entryOf(event);
    if (!entry) return;
    if (this.error && (this.#missed > 0 || this.#waitingBytes > BEHIND_BYTES)) {
      this.#missed += entry.envelopes ? countLines(entry.envelopes) : 1;
      return;
    }
    this.#waiting.push(entry);
    this.#waitingBytes += entry.bytes;
    if (this.#waitingBytes > BEHIND_BYTES && !this.error) this.#hub.brake(this);
    this.#flushIn(GATHER_MS);
  }

  #flushIn(ms: number): void {
    if (!this.#closed) this.#timer ??= setTimeout(() => void this.flush(), ms);
  }

  /** Writes only what is waiting now, so that a flush ends even under steady traffic. */
  async #write(): Promise<void> {
    try {
      for (let left = this.#waiting.length; left > 0; ) left -= await this.#writeBatch();
    } catch (error) {
      this.#fail(error);
    }
  }

  async #writeBatch(): Promise<number> {
    const { store, secrets, limits } = this.#context;
    const entries: Entry[] = [];
    let bytes = 0;
    for (const entry of this.#waiting) {
      entries.push(entry);
      bytes += entry.bytes;
      if (bytes >= BATCH_BYTES) break;
    }
    const injected = await store.messages.append({
      envelopes: this.#share(entries, bytes),
      arrivals: entries.map(({ arrival }) => arrival),
      names: this.names.byAddress,
      secrets: secrets.values(),
      historyBytes: limits.get().historyBytes,
    });
    this.#waiting.splice(0, entries.length);
    this.#waitingBytes -= bytes;
    for (const { arrival, stored } of entries) {
      const message = isInjected(arrival) && injected.shift();
      if (message) stored?.resolve(message);
    }
    if (this.#waitingBytes < BEHIND_BYTES / 2) this.#hub.releaseBrake(this);
    this.#recover();
    this.changed.emit();
    return entries.length;
  }

  /** One batch is written at a time, so all can pass through the same shared memory, and leave no garbage. */
  #share(entries: Entry[], bytes: number): Uint8Array {
    if (bytes > this.#shared.length) this.#shared = new Uint8Array(new SharedArrayBuffer(2 * bytes));
    let length = 0;
    for (const { envelopes = [] } of entries) {
      this.#shared.set(envelopes, length);
      length += envelopes.length;
    }
    return this.#shared.subarray(0, length);
  }

  #fail(error: unknown): void {
    this.error = errorInfo(error);
    this.#hub.releaseBrake(this);
    for (const { stored } of this.#waiting) stored?.reject(this.#notStored());
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#flushIn(RETRY_MS);
    this.changed.emit();
  }

  #recover(): void {
    const { error } = this;
    const missed = this.#missed;
    this.error = undefined;
    this.#missed = 0;
    if (missed === 0) return;
    const reason = `${missed} messages were relayed here but not recorded. ${error?.message}`;
    this.#take({ type: 'dropped', at: Date.now(), address: 'relay', reason });
  }

  async #prune(): Promise<void> {
    const { store, limits } = this.#context;
    try {
      while (!this.#closed && (await store.messages.prune(limits.get().historyBytes))) this.changed.emit();
    } catch (error) {
      this.#fail(error);
    }
  }

  #notStored(): ConclaveError {
    return new ConclaveError(
      'not_recorded',
      `The message was sent, but not recorded. ${this.error?.message ?? 'The host is stopping.'}`,
      {
        hint: this.error?.hint,
      },
    );
  }
}

const isInjected = (arrival: Arrival) => 'handling' in arrival && arrival.handling?.includes('injected');

function entryOf(event: HubEvent): Entry | undefined {
  const { at } = event;
  if (event.type === 'relayed') {
    const { envelopes, handling, original } = event;
    const bytes = envelopes.length;
    return { arrival: { at, bytes, handling, original }, envelopes, bytes: bytes + ENTRY_BYTES };
  }
  if (event.type === 'joined' || event.reason === undefined) return undefined;
  const content = (event.type === 'dropped' && event.content) || '';
  return {
    arrival: { at, address: event.address, dropped: event.reason, content },
    bytes: content.length + ENTRY_BYTES,
  };
}
