import type { Trace } from '../../model/debugger/trace.ts';
import type { OpenAnswer } from '../asking/open-answer.ts';
import { newTraceId } from '../debug/tracer.ts';
import type { Batch, Gene, Realm, RealmCall, Value } from '../strand.ts';
import type { ActiveJob } from './activity.ts';

/** A value, with the realm that it lives in. */
export interface RealmValue {
  readonly realm: Realm;
  readonly value: Value;
}

/** The handling of one message or ask, or one call of a sender. It owns the values that realms give out for it. */
export class Work implements RealmCall, ActiveJob {
  readonly signal: AbortSignal;
  /** The traces that its steps go to: several when one call answers several messages. */
  readonly traces: readonly Trace[];
  /** Whether a message drives it, and not a timer or a loop. */
  readonly driven: boolean;
  /** The outside request that caused it. */
  readonly request: string | undefined;
  readonly asked: OpenAnswer | undefined;
  /** Work for a request has an id even when it is not traced, since its turns are costed by that. */
  readonly trace: string | undefined;
  /** Set once one of its genes has quit. */
  discarded = false;
  batch: Batch | undefined;
  genes: readonly Gene[] = [];
  since = 0;

  #holds = 1;
  #values: RealmValue[] | undefined;
  #finished = false;
  #afterwards: (() => void)[] | undefined;

  constructor(
    signal: AbortSignal,
    traces: readonly Trace[],
    driven: boolean,
    request?: string,
    asked?: OpenAnswer,
  ) {
    this.signal = signal;
    this.traces = traces;
    this.driven = driven;
    this.request = request;
    this.asked = asked;
    this.trace = traces[0]?.id ?? (request === undefined ? undefined : newTraceId(request));
  }

  /** The gene that is running, for a trail. Receivers that run side by side cannot be told apart. */
  get geneLabel(): string {
    return [...new Set(this.genes.map(({ shape }) => shape.id))].join(' or ');
  }

  running(genes: readonly Gene[]): void {
    this.genes = genes;
    this.since = performance.now();
  }

  keep(realm: Realm, value: Value): RealmValue {
    const kept = { realm, value };
    if (realm.release) {
      this.#values ??= [];
      this.#values.push(kept);
    }
    return kept;
  }

  /** The value as `realm` holds it. Between realms it travels as wire text. */
  async carry(kept: RealmValue, realm: Realm): Promise<RealmValue> {
    if (kept.realm === realm) return kept;
    return this.keep(realm, realm.fromEnvelope(await kept.realm.encode(kept.value)));
  }

  /** Keeps the values alive past `finish`, until a matching `release`. */
  retain(): void {
    this.#holds++;
  }

  release(): void {
    if (--this.#holds > 0 || !this.#values) return;
    for (const [realm, values] of Map.groupBy(this.#values, (kept) => kept.realm)) {
      realm.release?.(values.map((kept) => kept.value));
    }
  }

  whenFinished(action: () => void): void {
    if (this.#finished) action();
    else this.#afterwards = [...(this.#afterwards ?? []), action];
  }

  finish(): void {
    this.#finished = true;
    this.release();
    for (const action of this.#afterwards ?? []) action();
  }
}
