import type { Channel } from '../../link/channel.ts';
import {
  type GeneCount,
  type KeyedStates,
  type RawMessage,
  type Trace,
  type TraceStep,
  traceReport,
} from '../../model/debugger/trace.ts';
import { readRelayed } from '../../model/messages/payload.ts';
import { TRACE_SEPARATOR } from '../../model/requests/ids.ts';
import type { Proposals, States } from '../../protocol/flow.ts';
import { RateLimit } from '../waiting.ts';

const TRACES_PER_SECOND = 200;
const TRACE_BURST = 500;
const BATCH_MS = 50;
const MAX_BACKLOG_BYTES = 1024 * 1024;
const MAX_STEPS = 500;

/** Sets this process's trace ids apart from those of others. It is no secret, so it need not load `node:crypto`. */
const processId = Math.floor(Math.random() * 2 ** 52).toString(36);
let traced = 0;

export function newTraceId(request?: string): string {
  return `${request === undefined ? '' : request + TRACE_SEPARATOR}${processId}-${++traced}`;
}

/** Splits a relayed line into the two things that the relay recorded of it. */
export function rawMessage(line: string): RawMessage {
  const sent = readRelayed(line);
  return { from: sent?.address ?? null, content: sent?.content ?? line };
}

export function listStates({ entries }: Pick<States, 'entries'>): KeyedStates {
  return entries.map(([key, nodes]) => ({ key, nodes: nodes.map((node) => node.text) }));
}

export function listProposals(proposals: Proposals): KeyedStates {
  if (Array.isArray(proposals)) return [{ key: null, nodes: [...proposals] }];
  return [...proposals].map(([key, nodes]) => ({ key, nodes: [...nodes] }));
}

/** Gathers traces, counts and states, and reports them to the host in batches. */
export class Tracer {
  enabled = false;
  /** Lifts the limit on traces each second. */
  tracesAll = false;

  readonly #link: Channel | undefined;
  readonly #rateLimit = new RateLimit(TRACES_PER_SECOND, TRACE_BURST);
  readonly #changed = new Set<Trace>();
  readonly #counts = new Map<string, Map<string, GeneCount>>();
  readonly #states = new Map<string, Map<string | null, States['entries'][number][1]>>();
  #untraced = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(link: Channel | undefined) {
    this.#link = link;
  }

  /** A trace for the message, unless tracing is off or it falls outside the sample. */
  sample(strand: string, line: string, at: number, always: boolean, request?: string): Trace | undefined {
    if (!this.enabled) return undefined;
    const isTooMany = !always && !this.tracesAll && !this.#rateLimit.take(at);
    if (isTooMany || (!always && (this.#link?.backlog ?? 0) > MAX_BACKLOG_BYTES)) return undefined;
    return { id: newTraceId(request), strand, at, ...rawMessage(line), steps: [] };
  }

  /** Reports that a message has been started on, with what `sample` gave for it. */
  begin(trace: Trace | undefined): void {
    if (!this.enabled) return;
    this.#schedule();
    if (trace) this.#changed.add(trace);
    else this.#untraced++;
  }

  add(traces: readonly Trace[], step: TraceStep): void {
    for (const trace of traces) {
      if (trace.steps.length >= MAX_STEPS) continue;
      trace.steps.push(step);
      this.#changed.add(trace);
      this.#schedule();
    }
  }

  count(strand: string, gene: string, field: 'calls' | 'move' | 'stay' | 'test' | 'errors'): void {
    if (!this.enabled) return;
    const genes = entry(this.#counts, strand);
    let count = genes.get(gene);
    if (!count) {
      count = { strand, gene, calls: 0, move: 0, stay: 0, test: 0, errors: 0 };
      genes.set(gene, count);
      this.#schedule();
    }
    count[field]++;
  }

  saw(strand: string, { entries }: States, always = false): void {
    if (!this.enabled && !always) return;
    const latest = entry(this.#states, strand);
    for (const [key, nodes] of entries) latest.set(key, nodes);
    this.#schedule();
  }

  flush(): void {
    if (!this.#timer) return;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#link?.notify(traceReport, {
      traces: [...this.#changed],
      untraced: this.#untraced,
      counts: [...this.#counts.values()].flatMap((genes) => [...genes.values()]),
      states: [...this.#states].map(([strand, latest]) => ({
        strand,
        states: listStates({ entries: [...latest] }),
      })),
    });
    this.#changed.clear();
    this.#counts.clear();
    this.#states.clear();
    this.#untraced = 0;
  }

  #schedule(): void {
    this.#timer ??= setTimeout(() => this.flush(), BATCH_MS);
  }
}

function entry<Key, Item>(maps: Map<string, Map<Key, Item>>, strand: string): Map<Key, Item> {
  let map = maps.get(strand);
  if (!map) {
    map = new Map();
    maps.set(strand, map);
  }
  return map;
}
