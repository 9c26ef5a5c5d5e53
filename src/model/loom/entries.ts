import { z } from 'zod';
import { ErrorInfo } from '../../base/errors.ts';
import { Json } from '../../base/json.ts';
import { CantripSpec, Identity, Medium, ToolChoice, Wards } from '../engine/cantrip.ts';

/** `prompt` includes `cached`. */
export interface Usage {
  prompt: number;
  completion: number;
  cached: number;
  /** The part of one query's `prompt` that was written to the provider's cache, which costs more. */
  cacheWrite?: number;
}
/** @internal */
export const Usage = z.toZod<Usage>()(
  z.object({
    prompt: z.number(),
    completion: z.number(),
    cached: z.number(),
    cacheWrite: z.number().optional(),
  }),
);

/** `args` is the JSON text as the model wrote it, which may not parse. */
export interface Call {
  id: string;
  gate: string;
  args: string;
}
/** @internal */
export const Call = z.toZod<Call>()(z.object({ id: z.string(), gate: z.string(), args: z.string() }));

/** A gate or a medium as the model sees it. `parameters` is a JSON Schema. */
export type Tool = { name: string; description: string; parameters: Json };
/** @internal */
export const Tool = z.toZod<Tool>()(
  z.object({ name: z.string(), description: z.string(), parameters: Json }),
);

/** What a model gave for one query. */
export interface Reply {
  text?: string;
  thinking?: string;
  calls: Call[];
  usage: Usage;
  /** Set when the provider gave no counts. */
  estimated?: boolean;
  /** `aborted` is a query that failed or was cancelled. Its text is what had arrived; no model sees it. */
  stop: 'end' | 'length' | 'refusal' | 'aborted';
  /** The provider's signed blocks, encrypted for that key and model. Never shown or exported. */
  sealed?: string;
}
/** @internal */
export const Reply = z.toZod<Reply>()(
  z.object({
    text: z.string().optional(),
    thinking: z.string().optional(),
    calls: z.array(Call),
    usage: Usage,
    estimated: z.boolean().optional(),
    stop: z.enum(['end', 'length', 'refusal', 'aborted']),
    sealed: z.string().optional(),
  }),
);

/** One call of a gate. It has a `value` or an `error`. */
export interface GateRecord extends Call {
  value?: Json;
  error?: ErrorInfo;
  at: number;
  durationMs: number;
  /** The model sees the value for one turn only. */
  ephemeral?: boolean;
  /** A unified diff of what the call changed. */
  diff?: string;
  /** A screenshot, as a `data:` URL. It is for people; the model does not see it. */
  image?: string;
  /** What the gate showed the model beside its value. Each image is a `data:` URL or an address. */
  shown?: { text?: string; images?: string[] };
  /** The value as JSON, when it has a number too long for JavaScript. `value` then holds those digits as a string. */
  json?: string;
}
/** @internal */
export const GateRecord = z.toZod<GateRecord>()(
  Call.extend({
    value: Json.optional(),
    error: ErrorInfo.optional(),
    at: z.number(),
    durationMs: z.number(),
    ephemeral: z.boolean().optional(),
    diff: z.string().optional(),
    image: z.string().optional(),
    shown: z.object({ text: z.string().optional(), images: z.array(z.string()).optional() }).optional(),
    json: z.string().optional(),
  }),
);

/** What the model is told of a call that was no gate's: code that ran, or a call that was skipped. */
export const Output = z.object({
  callId: z.string(),
  text: z.string(),
  isError: z.boolean(),
  ephemeral: z.boolean().optional(),
  /** The clock that the code started on. Set when it changed the sandbox, so that a replay must run it. */
  clock: z.number().optional(),
});
export type Output = z.infer<typeof Output>;

/** How a run ended. `ward` is the ward's name, or `parent_terminated`. */
export type Ending =
  | { status: 'completed'; value: Json }
  | { status: 'truncated'; ward: string; summary: string }
  | { status: 'cancelled' }
  | { status: 'failed'; error: ErrorInfo };
/** @internal */
export const Ending = z.toZod<Ending>()(
  z.discriminatedUnion('status', [
    z.object({ status: z.literal('completed'), value: Json }),
    z.object({ status: z.literal('truncated'), ward: z.string(), summary: z.string() }),
    z.object({ status: z.literal('cancelled') }),
    z.object({ status: z.literal('failed'), error: ErrorInfo }),
  ]),
);

/** A query that failed, and how long the engine waited before it tried again. */
export interface Retry {
  at: number;
  error: ErrorInfo;
  waitMs: number;
}
/** @internal */
export const Retry = z.toZod<Retry>()(z.object({ at: z.number(), error: ErrorInfo, waitMs: z.number() }));

/** `at` is when the thing began, in milliseconds since 1970. `parentId` is the entry before this one. */
const Base = z.object({
  id: z.string(),
  parentId: z.string().nullable(),
  entityId: z.string(),
  at: z.number(),
});

const Replaced = z.object({ from: z.string(), to: z.string() });

/** What the user changed in a fork of a recorded turn. */
export const ForkChange = z.object({
  /** `again` sent the stored request, and `rerun` ran the program. */
  way: z.enum(['again', 'rerun']),
  /** The recorded turn whose request was changed, or gone on from. */
  turnId: z.string(),
  system: Replaced.optional(),
  /** `provider` is the name of one in the settings. */
  model: Replaced.extend({ provider: z.string().optional() }).optional(),
  message: Replaced.optional(),
  results: z.array(Call.extend(Replaced.shape)).optional(),
});
export type ForkChange = z.infer<typeof ForkChange>;

/** The first entry of every entity. A child's hangs from the utterance that called it, a fork's from where it parts. */
export const IdentityEntry = Base.extend({
  kind: z.literal('identity'),
  origin: z.discriminatedUnion('type', [
    z.object({ type: z.literal('root') }),
    /** `callId` is the gate record, in that turn, that the child answers. */
    z.object({ type: z.literal('child'), turnId: z.string(), callId: z.string() }),
    /** `turnId` is the last turn shared, or null. `strategy` is how the sandbox was carried over. */
    z.object({
      type: z.literal('fork'),
      turnId: z.string().nullable(),
      strategy: z.enum(['replay', 'none']),
    }),
  ]),
  depth: z.number(),
  /** The agent that ran it, and the name of its cantrip there: what a fork needs, unless there is a `spec`. */
  agent: z.string().optional(),
  cantrip: z.string().optional(),
  /** In a merged agent, the strand that has that cantrip. Two strands may use one name. */
  strand: z.string().optional(),
  spec: CantripSpec.optional(),
  /** Set when a program made these calls itself, and the gateway recorded them. */
  recorded: z.literal(true).optional(),
  identity: Identity,
  medium: Medium,
  gates: z.array(z.string()),
  wards: Wards,
  /** What a parent handed to its child. */
  context: Json.optional(),
  /** A digest of the agent's source as it was when its process started. */
  code: z.string().optional(),
  /** Set on a fork that ran other code than the entity that it parts from. */
  codeChanged: z.literal(true).optional(),
  /** Set on a fork that the user made of a recorded turn. */
  change: ForkChange.optional(),
});
export type IdentityEntry = z.infer<typeof IdentityEntry>;

/** How a circle shows itself to the model. `text` follows the system prompt. */
export const Presentation = z.object({
  tools: z.array(Tool),
  toolChoice: ToolChoice,
  text: z.string().optional(),
});
export type Presentation = z.infer<typeof Presentation>;

/** Starts a run. It has no `text` when a fork or a resumed entity goes on with the intent it had. */
export const IntentEntry = Base.extend({
  kind: z.literal('intent'),
  text: z.string().optional(),
  /** The images sent with the text, each a `data:` URL or an address. */
  images: z.array(z.string()).optional(),
  /** The trace of the relayed message whose handler sent this. */
  traceId: z.string().optional(),
  /** Left out when it is the same as at the intent before. */
  presentation: Presentation.optional(),
  /** The JSON Schema that the answer must fit. */
  output: Json.optional(),
});
export type IntentEntry = z.infer<typeof IntentEntry>;

/** What only a recorded turn has. Its request holds its system prompt and its tools whole. */
export const TurnDetails = z.object({
  /** Which of its program's agents took it, where the calls alone say so. */
  speaker: z.string().optional(),
  /** Set when the turn before handed the conversation to that agent. */
  handoff: z.literal(true).optional(),
  /** Set when it was rebuilt from a span. A `partial` span left out the messages or the reply. */
  reported: z.enum(['whole', 'partial']).optional(),
  /** Set when its system prompt is not that of the turn before. */
  newSystem: z.literal(true).optional(),
  /** The names of its tools, when they are not those of the turn before. */
  newTools: z.array(z.string()).optional(),
  /** The calls that the provider ran itself, such as a web search. */
  providerCalls: z.array(Call.extend({ result: z.string().optional() })).optional(),
  /** The images that the model made, as `data:` URLs or addresses. */
  images: z.array(z.string()).optional(),
  /** The choices after the first, when the request asked for several. */
  alternatives: z.array(z.object({ text: z.string(), calls: z.array(Call) })).optional(),
  /** On a rerun's first turn: a unified diff of each request, up to its own, that was not as recorded. */
  differences: z.array(z.string()).optional(),
});
export type TurnDetails = z.infer<typeof TurnDetails>;

/** The first half of a turn. Its id is the turn's. */
export const UtteranceEntry = Base.extend({
  kind: z.literal('utterance'),
  parentTurnId: z.string().nullable(),
  /** Counts this entity's turns from 1. A fork counts on from where it parts. */
  sequence: z.number(),
  /** A preset's name, or `scripted`. */
  provider: z.string(),
  model: z.string(),
  reply: Reply,
  /** The whole query, with its retries. */
  durationMs: z.number(),
  firstTokenMs: z.number().optional(),
  /** US dollars, when the engine was told the price. */
  cost: z.number().optional(),
  retries: z.array(Retry).optional(),
  /** A recorded turn's call, less what the entries before it hold. The gateway's `CallLog` gives it back whole. */
  request: Json.optional(),
  details: TurnDetails.optional(),
  /** The id of the launch record of the program that made a recorded call. */
  launch: z.string().optional(),
});
export type UtteranceEntry = z.infer<typeof UtteranceEntry>;

const Observed = Base.extend({
  turnId: z.string(),
  /** In the order called. A call made from code has the id `<the code's call id>.<n>`. */
  gates: z.array(GateRecord),
  outputs: z.array(Output).optional(),
  /** What the model was told when it had to call a gate and called none. */
  nudge: z.string().optional(),
  durationMs: z.number(),
});

/** The second half of a turn. A turn without one is still running, or its process died. */
export const ObservationEntry = Observed.extend({ kind: z.literal('observation') });
export type ObservationEntry = z.infer<typeof ObservationEntry>;

/** In a fork with another gate result: what this branch saw in place of that turn's observation. */
export const AmendmentEntry = Observed.extend({ kind: z.literal('amendment') });
export type AmendmentEntry = z.infer<typeof AmendmentEntry>;

/** From here on the model sees `summary` in place of every turn up to and with `throughTurnId`. */
export const FoldEntry = Base.extend({
  kind: z.literal('fold'),
  throughTurnId: z.string(),
  summary: z.string(),
});
export type FoldEntry = z.infer<typeof FoldEntry>;

/** Ends a run. `turnId` is its last turn, or null when it had none. */
const EndEntry = Base.extend({
  kind: z.literal('end'),
  turnId: z.string().nullable(),
  ending: Ending,
});

/** An entity's entries form one chain: identity, then for each run intent, (fold? utterance observation)*, end. */
export const Entry = z.discriminatedUnion('kind', [
  IdentityEntry,
  IntentEntry,
  UtteranceEntry,
  ObservationEntry,
  AmendmentEntry,
  FoldEntry,
  EndEntry,
]);
export type Entry = z.infer<typeof Entry>;

export const EntryQuery = z.object({
  entityId: z.string().optional(),
  /** Only entries appended after the one with this id. */
  after: z.string().optional(),
  limit: z.number().int().positive().optional(),
});
export type EntryQuery = z.infer<typeof EntryQuery>;

/** Where a loom is kept: memory, SQLite, or the host at the other end of the link. */
export interface LoomStore {
  /** Appends all or none, and settles once they are durable. An id that it holds is refused with `append_only`. */
  append(entries: Entry[]): Promise<void>;
  /** From the root down to that entry, by `parentId`. Empty when there is no such entry. */
  path(id: string): Promise<Entry[]>;
  /** In the order appended. */
  list(query: EntryQuery): Promise<Entry[]>;
  reward(turnId: string, reward: number): Promise<void>;
  /** The rewards of those turns that have one. */
  rewards(turnIds: string[]): Promise<Record<string, number>>;
}
