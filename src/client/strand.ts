import type { ErrorInfo } from '../base/errors.ts';
import type { Action, GeneKind, GeneShape, StrandShape } from '../model/agents/shape.ts';
import type { AskOptions } from '../model/asking/asker.ts';
import type { Proposals } from '../protocol/flow.ts';
import type { RunOptions } from './config.ts';
import type { Logger } from './log.ts';

/** One source's genes, with its own flow and state. An agent is one or more of these on one connection. */
export interface Strand extends Omit<StrandShape, 'genes'> {
  /** In registration order. A hook shared from another strand keeps that strand's realm. */
  genes: Gene[];
  /** The realms whose `quit` ends this strand: its own, or all its sources' when it is a fuse. */
  realms: Realm[];
}

export interface Gene<Kind extends GeneKind = GeneKind> {
  readonly shape: GeneShape & { kind: Kind };
  readonly realm: Realm;
  /** Whatever its realm needs to find the code. */
  readonly code: unknown;
}

export function genesOf<Kind extends GeneKind>(strand: Pick<Strand, 'genes'>, kind: Kind): Gene<Kind>[] {
  return strand.genes.filter((gene) => gene.shape.kind === kind) as Gene<Kind>[];
}

export function shapeOf({ name, language, flow, styles, triggers, genes }: Strand): StrandShape {
  return { name, language, flow, styles, triggers, genes: genes.map((gene) => gene.shape) };
}

/** A payload or an event's data. Only the realm that gave it out can look inside. */
export type Value = unknown;

/** The ask that a piece of work answers. */
export interface Asked {
  /** What its handler is told of it. */
  readonly details: { request: string; conversation?: string; from?: string };
  /** Aborts when the ask has ended without its answer. */
  readonly cancelled: AbortSignal;
}

/** One piece of work: the handling of a message or an ask, or one call of a sender. */
export interface RealmCall {
  /** Aborts when the strand begins to stop. */
  readonly signal: AbortSignal;
  /** The trace of the message that caused it, when there is one. */
  readonly trace: string | undefined;
  readonly asked?: Asked;
  /** While this is open, the realm has begun the work's next call already. */
  readonly batch?: Batch;
  /** Notes the genes that the work now waits for, so that a stuck one can be named. */
  running(genes: readonly Gene[]): void;
}

/** How far a value got through a chain of hooks. */
export interface Filtered {
  /** How many hooks let it through. If that is not all, the next one dropped it or threw `error`. */
  passed: number;
  /** Set when all did. */
  value?: Value;
  /** What the upload returned: a string, a list, or an object or Map of either. */
  states?: unknown;
  /** With every hook passed, this is the upload's. */
  error?: ErrorInfo;
}

/** What a receiver did. */
export type ReceiverOutcome =
  | { type: 'none' }
  /** `data` is left out when the event has none. */
  | { type: 'event'; action: Action; trigger: string; data?: Value }
  /** The payload did not fit the receiver's schema, so it was not called. */
  | { type: 'mismatch'; reason: string }
  | { type: 'error'; error: ErrorInfo };

/** What an answer gene did. `isNothing` is set for null, which no send hook is given. */
export type AnswerOutcome = { value: Value; isNothing: boolean } | { error: ErrorInfo };

/** One payload of a sender, after the send hooks. `line` is its envelope, with no LF. */
export type Emitted = Pick<Filtered, 'passed' | 'error'> & { line?: string };

/** A call that follows a message's upload, or a group of its receivers. */
export type PlannedCall =
  | { type: 'receive'; receivers: Gene<'receiver'>[] }
  | { type: 'download'; gene: Gene<'download'>; proposals: Proposals }
  /** The upload again, only for a message whose `showsState` is set. */
  | { type: 'readBack' }
  /** `event` counts among the message's events, and gives the data if the sender uses any. */
  | { type: 'emit'; sender: Gene<'sender'>; event: number; hooks: Gene<'hook'>[] }
  /** What comes next takes a decision that only the runtime can make, so the batch ends. */
  | { type: 'halt' };

/** What a realm needs in order to take messages through a strand without waiting for the runtime. */
export interface CallPlanner {
  readonly hooks: Gene<'hook'>[];
  readonly upload: Gene<'upload'> | undefined;
  /**
   * The calls that follow what the upload returned and what each group of receivers has done so far, up to the
   * next group. The answer never changes, so it can be kept.
   */
  callsAfter(uploaded: unknown, outcomes: ReceiverOutcome[][]): PlannedCall[];
}

export interface BatchedMessage {
  readonly value: Value;
  readonly trace: string | undefined;
  readonly showsState: boolean;
}

/**
 * Messages that a realm is taking through their genes, one after another. The runtime follows behind. It makes the
 * same calls in the same order, starting each message with `filter`, and gets the results that the realm has sent.
 */
export interface Batch {
  /** Whether the realm has begun a call that the runtime has yet to make. Read it once the last one has returned. */
  readonly open: boolean;
  /** Resolves once the realm begins no more calls. The last may still be running. */
  readonly halted: Promise<void>;
}

export interface RunningGenes {
  isRunning(gene: Gene): boolean;
  /** Whether it keeps its event loop from running anything else. */
  isBlocking(gene: Gene): boolean;
}

/**
 * Where genes run and their values live: this process, or a child process. The runtime makes every decision,
 * and hands a realm as much as it can in one call, since each may cost a round trip.
 *
 * A method rejects when the gene that it names throws, unless its result has room for the error.
 */
export interface Realm {
  /** Set when its genes run in this process. */
  readonly local?: true;

  /** Asks another process which genes it is in. Undefined when it does not say. */
  locate?(): Promise<RunningGenes | undefined>;
  /** Whether the receiver's schema lets it be called with the value. Left out where genes have no schemas. */
  accepts?(receiver: Gene<'receiver'>, value: Value): Promise<boolean>;

  /** Called once, before any gene. */
  start(control: StrandControl): void;
  /** Called once, when no strand needs it. Cancels what still runs, and makes the source's `run()` return. */
  stop(error?: ErrorInfo): Promise<void>;

  /** A line from the relay. The runtime has checked it, and `decoded` is this realm's to keep or ignore. */
  fromLine(line: string, decoded: unknown): Value;
  /** The payload of an envelope that another realm encoded. */
  fromEnvelope(envelope: string): Value;
  encode(value: Value): Promise<string>;
  /** A deep copy. */
  copy(value: Value): Promise<Value>;
  /** Gives back values that came from this realm, each once, when nothing needs them any more. */
  release?(values: Value[]): void;

  /**
   * Starts on `messages`, for a realm whose every call would otherwise cost a round trip. It may halt after any
   * call, and does so before a sender unless `maySend`. Undefined when it takes no batches for this planner.
   */
  startBatch?(planner: CallPlanner, messages: BatchedMessage[], maySend: boolean): Batch | undefined;

  /** Runs `hooks` in order, then `upload` if given and none dropped the value. */
  filter(
    hooks: Gene<'hook'>[],
    value: Value,
    upload: Gene<'upload'> | undefined,
    call: RealmCall,
  ): Promise<Filtered>;
  /** Starts `receivers` in order, to run concurrently on the one value. A gene may be listed twice. */
  receive(receivers: Gene<'receiver'>[], value: Value, call: RealmCall): Promise<ReceiverOutcome[]>;
  download(gene: Gene<'download'>, proposals: Proposals, call: RealmCall): Promise<void>;

  /** Why the message's content does not fit the gene's schema. Undefined when it does. */
  misfit(gene: Gene<'answer'>, message: Value): Promise<string | undefined>;
  /** Calls the gene with the message's content, or with the whole value if hooks have made it no message. */
  answer(gene: Gene<'answer'>, message: Value, call: RealmCall): Promise<AnswerOutcome>;

  /** Calls a sender, with `data` if it uses data. Gives its payloads without the nulls. */
  produce(sender: Gene<'sender'>, data: Value | undefined, call: RealmCall): Promise<Value[]>;
  /** `produce`, then `filter` and `encode` for each payload, for a realm that gains by doing it all at once. */
  emit?(
    sender: Gene<'sender'>,
    data: Value | undefined,
    hooks: Gene<'hook'>[],
    call: RealmCall,
  ): Promise<Emitted[]>;
  /** Only called when the sender's `runWhile` is a function. */
  runWhile(sender: Gene<'sender'>): Promise<boolean>;
  whenData(sender: Gene<'sender'>, data: Value | undefined): Promise<boolean>;
}

/** What a realm may ask of the runtime. `call` is the one whose gene is asking, if a gene is. */
export interface StrandControl {
  readonly log: Logger;
  /** Ends the strand. What `call` would have sent is discarded. */
  quit(call?: RealmCall): void;
  /** Moves the whole agent, once `call` has finished. */
  travelTo(host: string, port: number, call?: RealmCall): void;
  /** Asks another agent. The payload and the answer are envelopes. */
  ask(agent: string, envelope: string, options: AskOptions, call?: RealmCall): Promise<string>;
  /** Sends text ahead of the answer that `call` is working on. */
  stream(text: string, call?: RealmCall): void;
  /** Sends a plain message, through the send hooks. */
  send(envelope: string, call?: RealmCall): Promise<void>;
  /** Resolves to whether the user allows the action. `details` is JSON text, and `signal` withdraws the question. */
  approve(action: string, details: string, signal?: AbortSignal, call?: RealmCall): Promise<boolean>;
  /** Shows these states as occupied, for a strand that has no upload to report them. */
  show(states: string[]): void;
  /** The realm has died, which ends the strand, and the agent fails with `error` when it ends. */
  fail(error: ErrorInfo): void;
  /** Logs an error that no call can carry, and shows it in the app. The strand goes on. */
  report(error: ErrorInfo): void;
}

/** Where a strand's code is, and what it may see of the process. */
export interface StrandSource {
  /** The absolute path of its `agent.ts` or `agent.py`. */
  file: string;
  args: string[];
  /** Its whole environment. */
  env: NodeJS.ProcessEnv;
  /** Whether standard input is this strand's. */
  stdin: boolean;
}

/** A source whose code has run as far as its call of `run()`, which returns once its realms are stopped. */
export interface LoadedStrand {
  strand: Strand;
  /** What it passed to `run()`. A config path is absolute. */
  options: RunOptions;
  /** Settles when the code after `run()` has finished too, and rejects if that failed. */
  finished: Promise<void>;
}
