import { z } from 'zod';
import { ErrorInfo } from '../../base/errors.ts';
import { topic } from '../topic.ts';
import { AgentShape } from './shape.ts';

/** What the host sets in an agent's environment. */
export const agentEnv = {
  /** The host's private socket. */
  link: 'CONCLAVE_LINK',
  /** Proves to that socket which run is calling. */
  linkToken: 'CONCLAVE_LINK_TOKEN',
  /** With `port`, the relay that the agent is held on, whatever its code or config names. */
  host: 'CONCLAVE_HOST',
  port: 'CONCLAVE_PORT',
  /** The longest line that this relay passes on. */
  lineBytes: 'CONCLAVE_LINE_BYTES',
  workspace: 'CONCLAVE_WORKSPACE',
  /** The name of this instance of the agent. */
  agent: 'CONCLAVE_AGENT',
  /** The file that the runner starts from, when that is not `agent.ts`, `agent.py` or `dna.json`. */
  entry: 'CONCLAVE_ENTRY',
  /** In a strand's process, the strand's name. */
  strand: 'CONCLAVE_STRAND',
  /** Set when the agent is started only to fork or resume a thread: it loads, and stays off the relay. */
  offRelay: 'CONCLAVE_OFF_RELAY',
  /** Set by `conclave run`: the agent has the user's terminal, and no app holds it on a relay. */
  foreground: 'CONCLAVE_FOREGROUND',
  /** Set when the model's replies come from a recording, which the engine must then ask first. */
  replay: 'CONCLAVE_REPLAY',
  /** Set by a trial or a replay, which must know the kind of sender behind each line. */
  reportSenders: 'CONCLAVE_REPORT_SENDERS',
  /** JSON that gives the Python that was prepared for each folder, by the folder's real path. */
  interpreters: 'CONCLAVE_INTERPRETERS',
  /** The folders that a project's own Python packages are imported from, joined as in a PATH. */
  importRoots: 'CONCLAVE_IMPORT_ROOTS',
  /** JSON: the words that run Conclave's own command line, with which `summoner.server` starts a relay. */
  command: 'CONCLAVE_COMMAND',
  /** The origin of the model gateway. */
  gateway: 'CONCLAVE_GATEWAY',
  /** Where the instrumentors that Conclave starts send their spans. */
  spans: 'CONCLAVE_SPANS',
  /** JSON that says which instrumentors to start in each language, and where they are installed. */
  instrument: 'CONCLAVE_INSTRUMENT',
} as const;

/** On a request to the gateway, the trace of the message whose handler made it. */
export const TRACE_HEADER = 'x-conclave-trace';

/** On a request to the gateway, the span within which it was made, spelt as `traceparent` is. */
export const SPAN_HEADER = 'x-conclave-span';

/** `conclave run --install` sets it to `yes`, which accepts every offer to install a package. */
export const installVariable = 'CONCLAVE_INSTALL';

/** Names the interpreter to use, in place of the first on the PATH. */
export const pythonVariable = 'CONCLAVE_PYTHON';

export const Phase = z.discriminatedUnion('type', [
  z.object({ type: z.literal('installing'), step: z.string() }),
  z.object({ type: z.literal('starting') }),
  /** `address` is the agent's own end of the socket, which is how the relay knows it. */
  z.object({ type: z.literal('connected'), address: z.string(), relay: z.string() }),
  z.object({ type: z.literal('retrying'), attempt: z.number(), retryAt: z.number(), reason: z.string() }),
]);
export type Phase = z.infer<typeof Phase>;

export const phaseReport = topic('phase', Phase);
export const shapeReport = topic('shape', AgentShape);

/** A `fatal` error ends the process; any other is one handler's, and the agent goes on. */
export const errorReport = topic('error', z.object({ error: ErrorInfo, fatal: z.boolean() }));

const PythonNeed = z.object({ folder: z.string(), extra: z.array(z.string()) });

/** Asks for the Python of a folder that the launch could not know of, or with more packages than it names. */
export const pythonRequest = topic<z.infer<typeof PythonNeed>, string>('python', PythonNeed);

/** Asks for the npm packages of a folder that the launch could not know of to be installed. */
export const packagesRequest = topic('packages', z.string());

const StopSignal = z.enum(['SIGINT', 'SIGTERM']);
export type StopSignal = z.infer<typeof StopSignal>;

/** Stands in for a signal on Windows, where one from another process cannot be handled. */
export const signalNote = topic('signal', StopSignal);

/** The agent is ending because of Ctrl+C, or of Ctrl+D at its prompt. */
export const interruptReport = topic('interrupted', z.null());

/** The ask that this trace belongs to has ended unanswered, so the model calls that carry the trace must stop. */
export const cancelledTraceReport = topic('trace.cancelled', z.string());

/** The genes that can never run, each with the reason. The agent runs without them. */
export const deadGenesReport = topic('dead_genes', z.array(ErrorInfo));

/** Says in a sentence that the agent has its work done elsewhere, where no model call is seen. */
export const outsideWorkReport = topic('outside_work', z.string());

const Destination = z.object({ host: z.string(), port: z.number() });

/** Asks whether a held agent may leave for another relay. The reply is the user's consent. */
export const travelRequest = topic<z.infer<typeof Destination>, boolean>('travel', Destination);

const Variables = z.record(z.string(), z.string());
/** What a strand's `.env` files set, and the `env` that it had in its parent's `agent.json`. */
const StrandSettings = z.object({ strand: z.string(), dotenv: Variables, env: Variables });
export type StrandSettings = z.infer<typeof StrandSettings>;
/** Null stands for a variable that is to be unset. */
export type VariableChanges = Record<string, string | null>;

/**
 * Asks how a strand's environment differs from its agent's. Only the deployment can say: it knows which values are
 * secrets, and a strand with a key or a server of its own needs its own way through the gateway.
 */
export const strandVariablesRequest = topic<StrandSettings, VariableChanges>(
  'strand.variables',
  StrandSettings,
);

export interface IdleReply {
  /** The lines that the agent has written on its current connection. */
  sent: number;
  /** The genes that may yet send with no message: plain senders, and timed senders that are armed. */
  unprompted: string[];
}

/**
 * Answered once the agent has read `received` lines on its current connection, has finished all the work that
 * messages caused, and has handed what it sent to the socket. Calls of unprompted senders are not waited for.
 */
export const idleRequest = topic<{ received: number }, IdleReply>('idle', z.object({ received: z.number() }));

/** What had a sender called: a receiver's event, the runtime's endless loop, or a timer that an event may have armed. */
export const SenderKind = z.enum(['event', 'loop', 'timer', 'armed_timer']);
export type SenderKind = z.infer<typeof SenderKind>;

/** Sent, when `agentEnv.reportSenders` is set, for every line in order, since a heartbeat may be just like an answer. */
export const senderReport = topic('sender', z.object({ line: z.string(), sender: SenderKind }));

export interface BusyReply {
  /** The genes at work on a message or an event, each with how long it has been running. */
  running: { gene: string; sinceMs: number }[];
  /** The messages and events that no gene has started on. */
  waiting: number;
  /** How many of the waiting items are events. */
  queued: number;
  /** The lines of the current connection that it has started on. */
  started: number;
  /** A gene that is blocking the event loop of its own process. */
  blocking?: string;
}

/** The agent answers this at once, so that a caller that gives up waiting can name the gene that is at work. */
export const busyRequest = topic<null, BusyReply>('busy', z.null());

/**
 * Asked when a connection has ended after `read` lines, and again once the next has begun. The reply is how many
 * more messages were lost because the host's relay dropped that connection.
 */
export const lossRequest = topic<{ read: number }, number>('loss', z.object({ read: z.number() }));
