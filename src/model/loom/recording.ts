import { z } from 'zod';
import { ErrorInfo } from '../../base/errors.ts';
import { isRecord } from '../../base/json.ts';
import { topic } from '../topic.ts';
import type { Query } from './context.ts';
import { Reply } from './entries.ts';

export const RecordedCall = z.object({
  /** The instance that made it, such as `Door` or `Door#2`. */
  agent: z.string(),
  via: z.enum(['engine', 'chat-completions', 'responses', 'anthropic', 'gemini']),
  /** When it began, in milliseconds since 1970. A time in its request is judged by this. */
  at: z.number(),
  provider: z.string(),
  /** The model that it asked for. */
  model: z.string(),
  /** Set when it was made with the default provider's key. */
  borrowed: z.boolean().optional(),
  /** Its request, as indexes into the recording's `parts`. */
  request: z.array(z.number().int().nonnegative()),
  reply: Reply,
  /** JSON text of what its dialect's reply held beyond that, such as signatures and further choices. */
  more: z.string().optional(),
  /** Set when it got no whole reply. */
  failure: ErrorInfo.optional(),
});
export type RecordedCall = z.infer<typeof RecordedCall>;

/** Some agents' model calls with their replies, oldest first. It is plain JSON, and its secrets are masked. */
export const Recording = z
  .object({
    version: z.literal(1, 'This recording was made by a newer Conclave'),
    /** Each setting, prompt, tool and message once, as a text that a diff can show. */
    parts: z.array(z.string()),
    calls: z.array(RecordedCall),
  })
  .refine(
    ({ parts, calls }) => calls.every(({ request }) => request.every((index) => index < parts.length)),
    {
      error: 'A call names a part that the recording does not have',
    },
  );
export type Recording = z.infer<typeof Recording>;

/**
 * What becomes of a request that the recording does not hold. `refuse` gives the agent an error that its library
 * does not retry, `live` asks the provider, and `nearest` gives the reply to the most similar request.
 */
export type WhenDifferent = 'refuse' | 'live' | 'nearest';

export interface ModelReplayOptions {
  recording: Recording;
  /** `refuse` by default. */
  whenDifferent?: WhenDifferent;
}

/** A request that the recording does not hold. */
export interface RequestDifference {
  agent: string;
  /** `changed` has a similar call, `extra` has none left, and `unrecordable` is of a kind that no recording holds. */
  kind: 'changed' | 'extra' | 'unrecordable';
  /** The index of the most similar call that had not been used. */
  nearest?: number;
  /** A unified diff from that call's request to this one. */
  diff: string;
  outcome: 'refused' | 'live' | 'nearest';
}

export interface ReplayReport {
  /** How many requests the recording held, and answered. */
  answered: number;
  /** How many of those differed only in holding the present date or time. */
  clockIgnored: number;
  differences: RequestDifference[];
  /** The indexes of the recorded calls that nothing has asked for. */
  unused: number[];
}

/** One query of the engine's. A script costs nothing and may keep count, so it is asked even in a replay. */
export const ReplayQuery = z.object({
  model: z.string(),
  query: z.custom<Query>(isRecord),
  scripted: z.boolean(),
});
export type ReplayQuery = z.infer<typeof ReplayQuery>;

/** Null when the engine is to ask its model. */
export type ReplayAnswer = { reply: Reply } | { failure: ErrorInfo } | null;

export const replayRequest = topic<ReplayQuery, ReplayAnswer>('loom.replay', ReplayQuery);
