// Forks of recorded turns, as the window and the command line see them.

import { z } from 'zod';
import type { ErrorInfo } from '../../base/errors.ts';
import { ForkRequest } from '../engine/runs.ts';
import { Patience } from '../evaluation/settlement.ts';
import { Provider } from '../llm/providers.ts';
import type { Call, Ending, Usage } from './entries.ts';

export const MAX_FORKS = 20;

export const Forking = ForkRequest.extend({
  times: z.int().min(1).max(MAX_FORKS).default(1),
  /** For this fork only, in place of one from the settings. */
  provider: Provider.optional(),
  /** Of a recorded turn: in place of the last thing that the user said before it. */
  message: z.string().optional(),
  /** Runs the program that made a recorded turn, in place of sending that turn's request again. */
  rerun: z.boolean().optional(),
  patience: Patience.partial().optional(),
  /** Lines to type into a rerun's program, in place of those that were recorded. */
  input: z.array(z.string()).optional(),
});
export type Forking = z.infer<typeof Forking>;

/** What a recorded turn offers to change. */
export interface ForkOffer {
  agent: string;
  /** The turn's id, which is that of the first turn after an intent. */
  turnId: string;
  system: string;
  model: string;
  /** The host that its call went to, where that is known. */
  host?: string;
  /** Set when it is known from a span that names no server, so that the user must say whom to ask. */
  needsProvider: boolean;
  message?: string;
  /** The results of its own calls, or else those that it was sent. */
  results: (Call & { text: string; isOwn: boolean })[];
  /** Its calls for which no result was recorded. */
  unanswered: Call[];
  /** Whether it is the last turn of a fork that waits for those results. */
  isWaiting: boolean;
  /** What a rerun gives the program, or why there can be none. */
  rerun: { args: string[]; typedLines: number; messages: number; asked: string[] } | { refusal: ErrorInfo };
}

/** `waiting` is a fork whose model called a tool for which no result was recorded. */
export type ForkEnding = Ending | { status: 'waiting'; turnId: string; calls: Call[] };

export type ForkResult = ForkEnding & {
  entityId: string;
  leafId: string | null;
  /** How many model calls it made. */
  turns: number;
  usage: Usage;
  /** US dollars; undefined when a price is unknown. */
  cost: number | undefined;
  rerun?: RerunReport;
};

export interface RerunReport {
  /** How many calls the recording answered. */
  replayed: number;
  /** A unified diff of each request, up to the forked one, that was not as recorded. */
  differences: string[];
  /** How many turns Conclave's engine took, in an agent that was asked. They are in the totals, and not in the loom. */
  engineTurns: number;
  /** Says so when the program was stopped after a wait, since it could not report that it was done. */
  waited?: string;
  /** The end of what the program printed. */
  output: string;
}
