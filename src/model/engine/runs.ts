import { z } from 'zod';
import { Json } from '../../base/json.ts';
import { ModelChoice, ReasoningEffort } from '../llm/providers.ts';
import { Call, type Ending, Entry, EntryQuery, type GateRecord, type Reply, Retry } from '../loom/entries.ts';
import { topic } from '../topic.ts';
import { CantripSpec } from './cantrip.ts';

export type DeltaKind = 'text' | 'thinking' | 'args';

export interface EventTag {
  entityId: string;
  /** The id that the turn has, or will have. */
  turnId: string;
  /** 0 for the run's own entity, 1 for its children. */
  depth: number;
}

/** What a run reports as it goes. */
export type RunEvent = EventTag &
  (
    | { type: 'turn.start' }
    | { type: 'delta'; kind: DeltaKind; text: string }
    | { type: 'rate'; charsPerSecond: number }
    // The deltas that were shown so far must be discarded.
    | { type: 'retry'; retry: Retry }
    | { type: 'reply'; reply: Reply }
    | { type: 'gate.call'; call: Call }
    | { type: 'gate.result'; record: GateRecord }
    // Calls to gates that have no `run`. The turn waits for `run.submit`.
    | { type: 'gate.batch'; batchId: string; calls: Call[] }
    | { type: 'turn.end' }
    | { type: 'fold'; summary: string }
    | { type: 'end'; ending: Ending }
  );

const Tag = z.object({ entityId: z.string(), turnId: z.string(), depth: z.number() });

/** The events that the loom cannot show yet. These reach the host in order with the entries. */
export const LiveEvent = z.discriminatedUnion('type', [
  Tag.extend({ type: z.literal('turn.start') }),
  Tag.extend({ type: z.literal('delta'), kind: z.enum(['text', 'thinking', 'args']), text: z.string() }),
  Tag.extend({ type: z.literal('rate'), charsPerSecond: z.number() }),
  Tag.extend({ type: z.literal('retry'), retry: Retry }),
]);
export type LiveEvent = z.infer<typeof LiveEvent>;

/** A question for the user. It lapses when its entity's run ends. */
export interface ApprovalRequest {
  entityId: string;
  turnId: string;
  call: Call;
  /** A unified diff of what the call would change. */
  diff?: string;
  /** Set when the user has allowed this call before, and what it would change is no longer what they saw. */
  changed?: boolean;
}
/** @internal */
export const ApprovalRequest = z.toZod<ApprovalRequest>()(
  z.object({
    entityId: z.string(),
    turnId: z.string(),
    call: Call,
    diff: z.string().optional(),
    changed: z.boolean().optional(),
  }),
);

export const CastRequest = z.object({
  spec: CantripSpec,
  intent: z.string().trim().min(1),
  images: z.array(z.string()).optional(),
});
export type CastRequest = z.infer<typeof CastRequest>;

export const ForkRequest = z.object({
  /** A turn, to go on after it; or an intent entry, to start that run again. */
  from: z.string(),
  /** Follows that turn, or replaces that intent. Without it the fork goes on with the intent it had. */
  intent: z.string().optional(),
  model: ModelChoice.optional(),
  system: z.string().optional(),
  effort: ReasoningEffort.optional(),
  extra: z.record(z.string(), Json).optional(),
  /** Other values for that turn's gates, by the id of the gate record. */
  results: z.record(z.string(), Json).optional(),
  /** Has the engine report every event of the fork, and its result, to a command that shows them. */
  reports: z.boolean().optional(),
});
export type ForkRequest = z.infer<typeof ForkRequest>;

export const ResumeRequest = z.object({ entityId: z.string(), intent: z.string().optional() });
export type ResumeRequest = z.infer<typeof ResumeRequest>;

const Reward = z.object({ turnId: z.string(), reward: z.number() });

// An agent sends the following to the host. The first five are the methods of `LoomStore`.
export const loomAppend = topic('loom.append', z.array(Entry));
export const loomPath = topic<string, Entry[]>('loom.path', z.string());
export const loomList = topic<EntryQuery, Entry[]>('loom.list', EntryQuery);
export const loomReward = topic('loom.reward', Reward);
export const loomRewards = topic<string[], Record<string, number>>('loom.rewards', z.array(z.string()));
export const liveReport = topic('loom.live', LiveEvent);
/** A cantrip of this name now exists, and its threads can be forked and resumed. */
export const cantripReport = topic('loom.cantrip', z.string());
/** What the engine sends of a fork that was asked for with `reports`: each event, and then the engine's `Result`. */
export const forkEventReport = topic('loom.fork.event', z.custom<RunEvent>());
export const forkResultReport = topic('loom.fork.result', z.unknown());
/** The process of the strand that ran these entities has gone, so they will never end. */
export const lostRunsReport = topic('loom.lost', z.array(z.string()));

// The host sends the following to an agent.
/** Takes an entity's id, and replies once its ending is durable: false when it was not running there. */
export const cancelRequest = topic<string, boolean>('loom.cancel', z.string());
/** These three reply with the entity's id once its run has begun. An `end` entry follows. */
export const castRequest = topic<CastRequest, string>('loom.cast', CastRequest);
export const forkRequest = topic<ForkRequest, string>('loom.fork', ForkRequest);
export const resumeRequest = topic<ResumeRequest, string>('loom.resume', ResumeRequest);
