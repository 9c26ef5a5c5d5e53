import { z } from 'zod';
import { ErrorInfo } from '../../base/errors.ts';
import { ActionSchema } from '../agents/shape.ts';
import { topic } from '../topic.ts';

/** States by key. A lone state or a list has the null key, and so do the proposals of an initial route. */
export const KeyedStates = z.array(z.object({ key: z.string().nullable(), nodes: z.array(z.string()) }));
export type KeyedStates = z.infer<typeof KeyedStates>;

const gene = z.string();
const error = ErrorInfo.optional();

export const TraceStep = z.discriminatedUnion('type', [
  /** The line could not be decoded, so no gene saw it. */
  z.object({ type: z.literal('unreadable'), reason: z.string() }),
  z.object({
    type: z.literal('hook'),
    gene,
    direction: z.enum(['receive', 'send']),
    result: z.enum(['passed', 'dropped', 'threw']),
    error,
  }),
  /** What the upload reported. With `error` the message went no further; `faults` are values left out. */
  z.object({
    type: z.literal('state'),
    gene: gene.optional(),
    states: KeyedStates,
    faults: z.array(z.string()).optional(),
    error,
  }),
  z.object({
    type: z.literal('receiver'),
    gene,
    key: z.string().nullable(),
    /** `mismatch`: the payload did not fit its schema, for `reason`. */
    result: z.enum([...ActionSchema.options, 'none', 'mismatch', 'threw']),
    /** When it returned. Traces that were stored by the first release lack it. */
    at: z.number().optional(),
    trigger: z.string().optional(),
    reason: z.string().optional(),
    error,
  }),
  /** Why no receiver ran, as a sentence. */
  z.object({ type: z.literal('unhandled'), reason: z.string() }),
  /** What one priority group proposed. `gene` is the download, if there is one. */
  z.object({ type: z.literal('proposed'), gene: gene.optional(), states: KeyedStates, error }),
  /** The state after the last download. Only read back when some proposal differed from the state. */
  z.object({ type: z.literal('committed'), states: KeyedStates }),
  z.object({
    type: z.literal('sender'),
    gene,
    /**
     * `merged`: it was still running, so this event and others share one more call. `armed`: it is timed.
     * `filtered`: its `whenData` said no. `silent`: it ran and returned nothing.
     */
    result: z.enum(['called', 'merged', 'armed', 'filtered', 'silent', 'threw']),
    error,
  }),
  /** An answer gene was offered an ask. `reason` says why the payload did not fit, or why the work was stopped. */
  z.object({
    type: z.literal('answer'),
    gene,
    result: z.enum(['called', 'mismatch', 'cancelled', 'threw']),
    reason: z.string().optional(),
    error,
  }),
  /** An ask that a gene made has ended, after `ms`. With `error` it got no answer. */
  z.object({ type: z.literal('asked'), gene, to: z.string(), ms: z.number(), error }),
  /** The events that no sender listens for. */
  z.object({ type: z.literal('unanswered'), reason: z.string() }),
  z.object({
    type: z.literal('sent'),
    gene,
    at: z.number(),
    /** The line as written, which is the `content` that the relay records. */
    content: z.string(),
    /** Set for a plain sender, which no event drives: it only sent this soon afterwards. */
    inferred: z.boolean().optional(),
    /** With `inferred`, how many other messages it may answer instead. */
    others: z.number().optional(),
  }),
  /** A payload that was not sent, such as one too long for the relay. */
  z.object({ type: z.literal('refused'), gene, error: ErrorInfo }),
]);
export type TraceStep = z.infer<typeof TraceStep>;

/** What one strand did with one message. A trace that grows is reported again, whole, under the same id. */
export const Trace = z.object({
  /** Unique across runs. It is the value of `currentTrace` while the message's genes run. */
  id: z.string(),
  strand: z.string(),
  /** When the line arrived, in milliseconds since the epoch. */
  at: z.number(),
  /** With `content`, the message as the relay recorded it. Null for a bare line, such as a relay's warning. */
  from: z.string().nullable(),
  content: z.string(),
  steps: z.array(TraceStep),
});
export type Trace = z.infer<typeof Trace>;

export const GeneCount = z.object({
  strand: z.string(),
  gene,
  calls: z.number(),
  /** For a receiver, the calls that returned each action. */
  move: z.number(),
  stay: z.number(),
  test: z.number(),
  errors: z.number(),
});
export type GeneCount = z.infer<typeof GeneCount>;

/** All that happened since the last batch. Under load `traces` is a sample; the rest never is. */
export const TraceBatch = z.object({
  traces: z.array(Trace),
  /** Messages that were handled with no trace. */
  untraced: z.number(),
  counts: z.array(GeneCount),
  /** The latest state of each key that was reported. */
  states: z.array(z.object({ strand: z.string(), states: KeyedStates })),
});
export type TraceBatch = z.infer<typeof TraceBatch>;

const breakpoint = { id: z.string() };

/** With no `strand`, a breakpoint holds in all of them. */
export const Breakpoint = z.discriminatedUnion('type', [
  /** Before the gene is called. */
  z.object({ ...breakpoint, type: z.literal('gene'), strand: z.string().optional(), gene }),
  /** Before the receivers of a message that finds the agent in `state`, and before a move to it is committed. */
  z.object({ ...breakpoint, type: z.literal('state'), strand: z.string().optional(), state: z.string() }),
  /** Before the first gene of a message. The host applies `filter`: see `breakRequest`. */
  z.object({ ...breakpoint, type: z.literal('message'), filter: z.string() }),
]);
export type Breakpoint = z.infer<typeof Breakpoint>;

export const DebugSettings = z.object({ tracing: z.boolean(), breakpoints: z.array(Breakpoint) });
export type DebugSettings = z.infer<typeof DebugSettings>;

export const DebugCommand = z.enum(['pause', 'step', 'continue']);
export type DebugCommand = z.infer<typeof DebugCommand>;

const RawMessage = Trace.pick({ from: true, content: true });
export type RawMessage = z.infer<typeof RawMessage>;

export const PauseState = z.object({
  paused: z.boolean(),
  /** The breakpoint that paused the agent, until the next step. */
  breakpoint: z.string().optional(),
  /** The genes that are about to run. A step runs the first. */
  held: z.array(z.object({ strand: z.string(), gene, trace: z.string().optional() })),
  /** How many messages have arrived and not been started, and the first few of them. */
  waiting: z.number(),
  next: z.array(RawMessage),
});
export type PauseState = z.infer<typeof PauseState>;

/** The first line of the file in which an agent notes each call. Both are left out while calls are too many. */
export const CallMark = z.object({ gene: gene.optional(), started: z.number().optional() });
export type CallMark = z.infer<typeof CallMark>;

/**
 * The agent sends this once, before it connects. A host that does not answer gets no traces. One that paces the
 * messages itself may ask with `tracesAll` that none is left out of the sample.
 */
export const debugRequest = topic<null, DebugSettings & { markFile?: string; tracesAll?: boolean }>(
  'debug.request',
  z.null(),
);
export const traceReport = topic('debug.traces', TraceBatch);
/** The agent sends this whenever its pause changes. */
export const pauseReport = topic('debug.paused', PauseState);
/** An agent with a message breakpoint sends this for each message. The reply is the id of a breakpoint that matches. */
export const breakRequest = topic<RawMessage, string | null>('debug.match', RawMessage);

/** The host sends these two to the agent. */
export const debugUpdate = topic('debug.update', DebugSettings);
export const debugCommand = topic('debug.command', DebugCommand);
