import type { Api } from '../../../../api/client.ts';
import { type ErrorInfo, errorInfo } from '../../../../base/errors.ts';
import type { MessageQuery } from '../../../../model/messages/message.ts';
import { cutNear, fold, type LogRow, rowOf } from './rows.ts';

const PAGE = 200;
const MOST_ROWS = 2000;
/** After this many earlier messages have folded away to almost nothing, reading further back is the user's call. */
const MOST_FOLDED = 5000;

export interface Scope {
  filter: string;
  /** The replay time. */
  until?: number;
  folds: boolean;
}

export interface WindowState {
  rows: LogRow[];
  loaded: boolean;
  /** What lies before the rows: `paused` is more that is read only on request. */
  earlier: 'none' | 'more' | 'paused';
  /** Whether matches may lie after the rows. */
  later: boolean;
  following: boolean;
  /** Matches that have arrived since the reader stopped following. */
  unseen: number;
  total: number;
  counting: boolean;
  error?: ErrorInfo;
}

export const emptyWindow: WindowState = {
  rows: [],
  loaded: false,
  earlier: 'none',
  later: false,
  following: true,
  unseen: 0,
  total: 0,
  counting: false,
};

/** How far one scope has been read. A new scope or a jump starts a new one, and answers to the old are dropped. */
interface Reading {
  scope: Scope;
  rows: LogRow[];
  /** The rows stand for every match with an id in `(after, through]`. */
  after: number;
  through: number;
  /** The total covers the ids in `[countedFrom, countedThrough]`. */
  countedFrom: number;
  countedThrough: number;
  total: number;
  folded: number;
  loaded: boolean;
  error?: ErrorInfo;
}

/**
 * A bounded run of the log's rows, which slides as the reader scrolls. It makes one request at a time and asks
 * only for what it will show, so the window's work does not grow with the traffic or the history.
 */
export class LogWindow {
  readonly #api: Pick<Api['messages'], 'summaries' | 'count'>;
  readonly #publish: (state: WindowState) => void;
  #reading: Reading | undefined;
  #lastId = 0;
  #following = true;
  #unseen = 0;
  #near = { start: false, end: false };
  #busy = false;

  constructor(api: Pick<Api['messages'], 'summaries' | 'count'>, publish: (state: WindowState) => void) {
    this.#api = api;
    this.#publish = publish;
  }

  /** Starts again at the newest message, or with `around`, at that id. */
  open(scope: Scope, lastId: number, around?: number): void {
    const through = around === undefined ? lastId : Math.min(lastId, around + PAGE / 2);
    const counts = { countedFrom: lastId + 1, countedThrough: lastId, total: 0 };
    this.#reading = { scope, rows: [], after: through, through, ...counts, folded: 0, loaded: false };
    this.#lastId = lastId;
    this.#following = around === undefined;
    this.#unseen = 0;
    void this.#work();
  }

  grow(lastId: number): void {
    this.#lastId = lastId;
    void this.#work();
  }

  follow(following: boolean): void {
    if (following === this.#following) return;
    this.#following = following;
    this.#unseen = 0;
    this.#show();
    void this.#work();
  }

  /** Says which ends of the rows the reader is close to. */
  approach(start: boolean, end: boolean): void {
    this.#near = { start, end };
    void this.#work();
  }

  readEarlier(): void {
    if (this.#reading) this.#reading.folded = 0;
    void this.#work();
  }

  async #work(): Promise<void> {
    if (this.#busy) return;
    this.#busy = true;
    for (let steps = this.#due(); steps.length > 0; steps = this.#due()) {
      const reading = this.#reading;
      for (const step of steps) {
        if (!reading || reading !== this.#reading || reading.error) break;
        await step.call(this, reading).catch((error: unknown) => {
          Object.assign(reading, { error: errorInfo(error), loaded: true });
        });
      }
      this.#show();
    }
    this.#busy = false;
  }

  /** One of each kind of request that is needed, so that a flood cannot starve scrolling, or the reverse. */
  #due(): ((reading: Reading) => Promise<void>)[] {
    const reading = this.#reading;
    if (!reading || reading.error) return [];
    const { after, through, countedFrom, countedThrough, loaded, folded } = reading;
    if (!loaded) return [this.#readOlder];
    const behind = through < this.#lastId;
    // With no rows there is nothing to scroll, so the search goes on by itself.
    const near = reading.rows.length === 0 ? { start: true, end: true } : this.#near;
    return [
      behind && this.#following && this.#readLatest,
      behind && !this.#following && near.end && this.#readNewer,
      after > 0 && near.start && folded < MOST_FOLDED && this.#readOlder,
      countedThrough < this.#lastId && this.#countNew,
      countedFrom > 1 && this.#countOld,
    ].filter((step) => step !== false);
  }

  async #read({ scope: { filter, until } }: Reading, query: MessageQuery) {
    const { messages, next } = await this.#api.summaries({ filter, until, limit: PAGE, ...query });
    return { rows: messages.map(rowOf), next };
  }

  async #readOlder(reading: Reading): Promise<void> {
    const { rows, next } = await this.#read(reading, { before: reading.after + 1 });
    const had = reading.rows.length;
    reading.after = (next ?? 1) - 1;
    reading.loaded = true;
    this.#place(reading, [...rows, ...reading.rows], 'start');
    reading.folded =
      reading.rows.length - had < rows.length / 20 && had < MOST_ROWS / 2 ? reading.folded + rows.length : 0;
  }

  async #readNewer(reading: Reading): Promise<void> {
    const lastId = this.#lastId;
    const { rows, next } = await this.#read(reading, {
      after: reading.through,
      before: lastId + 1,
      from: 'oldest',
    });
    reading.through = next ?? lastId;
    this.#place(reading, [...reading.rows, ...rows], 'end');
  }

  /** When more has arrived than a page holds, the rows skip ahead to the newest page. */
  async #readLatest(reading: Reading): Promise<void> {
    const lastId = this.#lastId;
    const { rows, next } = await this.#read(reading, { after: reading.through, before: lastId + 1 });
    if (!this.#following) return;
    reading.through = lastId;
    if (next !== undefined) reading.after = next - 1;
    this.#place(reading, next === undefined ? [...reading.rows, ...rows] : rows, 'end');
  }

  /** Keeps the rows at one end when there are too many. */
  #place(reading: Reading, all: LogRow[], keep: 'start' | 'end'): void {
    const rows = reading.scope.folds ? fold(all) : all;
    reading.rows = rows;
    if (rows.length <= MOST_ROWS) return;
    const cut = cutNear(rows, keep === 'end' ? rows.length - MOST_ROWS + PAGE : MOST_ROWS - PAGE);
    const edge = (rows[cut]?.id ?? 1) - 1;
    if (keep === 'end') Object.assign(reading, { rows: rows.slice(cut), after: edge });
    else Object.assign(reading, { rows: rows.slice(0, cut), through: edge });
  }

  async #countNew(reading: Reading): Promise<void> {
    const { filter, until } = reading.scope;
    const lastId = this.#lastId;
    for (let before: number | undefined = lastId + 1; before !== undefined && reading === this.#reading; ) {
      const { count, next } = await this.#api.count({ filter, until, after: reading.countedThrough, before });
      reading.total += count;
      if (!this.#following && reading === this.#reading) this.#unseen += count;
      before = next;
    }
    reading.countedThrough = lastId;
  }

  async #countOld(reading: Reading): Promise<void> {
    const { filter, until } = reading.scope;
    const { count, next } = await this.#api.count({ filter, until, before: reading.countedFrom });
    reading.total += count;
    reading.countedFrom = next ?? 1;
  }

  #show(): void {
    const reading = this.#reading;
    if (!reading?.loaded) return;
    const { rows, after, through, folded, total, countedFrom, error } = reading;
    this.#publish({
      rows,
      loaded: true,
      earlier: after === 0 ? 'none' : folded < MOST_FOLDED ? 'more' : 'paused',
      later: through < this.#lastId,
      following: this.#following,
      unseen: this.#unseen,
      total,
      counting: countedFrom > 1 && !error,
      error,
    });
  }
}
