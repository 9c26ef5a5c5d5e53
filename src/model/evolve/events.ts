import { z } from 'zod';
import { ErrorInfo } from '../../base/errors.ts';
import { Choices } from './space.ts';

/** A search stops at whichever of the two it would pass first. */
export const Budget = z
  .object({ cases: z.number().int().positive().max(100_000), dollars: z.number().positive() })
  .partial()
  .refine(({ cases, dollars }) => cases !== undefined || dollars !== undefined, {
    error: 'Set a budget in cases or in dollars.',
  });
export type Budget = z.infer<typeof Budget>;

/** One run of one case. */
export const Score = z.object({
  /** From 0 to 1. An error scores 0. */
  score: z.number(),
  /** In dollars, and null when a model's price is not known. */
  cost: z.number().nullable(),
  error: z.string().optional(),
  /** For a case that did not pass: what a provider said that was down or at a rate limit. */
  outage: z.string().optional(),
  /** For a case that failed: what was asked, done and answered, for the model that proposes. */
  account: z.string().optional(),
});
export type Score = z.infer<typeof Score>;

const event = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), ...shape });
/** Parents and children are numbered together, in the order that they were added. */
const member = z.number().int();

export const StopReason = z.enum(['budget', 'exhausted', 'limit']);
export type StopReason = z.infer<typeof StopReason>;

/** One line of a search's journal. Work is noted before it is done, so that a crash cannot hide what it cost. */
export const SearchEvent = z.discriminatedUnion('type', [
  event('bred', { choices: Choices, from: z.array(member) }),
  /** `blamed` are the variables whose options, together, are the fault. */
  event('rejected', { choices: Choices, reason: z.string(), blamed: z.array(z.number()) }),
  event('began', { member, cases: z.array(z.number()) }),
  event('ran', { member, case: z.number(), ...Score.shape }),
  /** A case is begun a second time, since its agent crashed or hung with other cases in hand. */
  event('repeated', { member, case: z.number() }),
  /** The scores of these cases are taken back because of an outage, so the cases may be run again. */
  event('voided', { member, cases: z.array(z.number()) }),
  event('dropped', { member }),
  event('asked', { member, variable: z.number() }),
  event('proposed', { member, variable: z.number(), text: z.string() }),
  /**
   * The most that a model call may cost, as it begins; and what corrects that to its cost, as it ends. `reserved` is
   * the part of `dollars` that is set aside or given back.
   */
  event('charged', { dollars: z.number(), reserved: z.number().optional() }),
  /** A model call that may cost `dollars` was refused, since it might have passed the budget. */
  event('capped', { dollars: z.number().optional() }),
  /** The search is over. `winner` is null if it had no child, and `cases` are the held-out ones to measure on. */
  event('chose', { winner: member.nullable(), cases: z.array(z.number()), reason: StopReason }),
  event('finished', {}),
  /** A way in which the cases did not run as they would in the app. */
  event('noted', { text: z.string() }),
  /** The search could not go on. It may be resumed. */
  event('failed', { error: ErrorInfo }),
]);
export type SearchEvent = z.infer<typeof SearchEvent>;
