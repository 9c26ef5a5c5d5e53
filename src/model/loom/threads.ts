import { z } from 'zod';
import type { Approval } from '../approvals.ts';
import type { Brief } from './briefs.ts';
import type { Ending, Retry, Usage, UtteranceEntry } from './entries.ts';
import type { TurnNotes } from './spans.ts';

/** `unfinished` is a run with no ending that no process is running: it died, or awaits an agent's tool. */
export const ThreadStatus = z.enum([
  'running',
  'unfinished',
  'completed',
  'truncated',
  'cancelled',
  'failed',
]);
export type ThreadStatus = z.infer<typeof ThreadStatus>;

export const SCRIPTED = 'scripted';

/** What some turns came to. `cost` covers the `priced` ones; a scripted turn is neither priced nor unpriced. */
export interface Totals extends Usage {
  turns: number;
  errors: number;
  /** Spent waiting for the model. Children that ran side by side each count. */
  ms: number;
  cost: number;
  priced: number;
  unpriced: number;
  /** How many of the turns have token counts that were estimated, since their provider gave none. */
  estimated: number;
}

export const noTotals: Readonly<Totals> = Object.freeze({
  turns: 0,
  errors: 0,
  ms: 0,
  prompt: 0,
  completion: 0,
  cached: 0,
  cost: 0,
  priced: 0,
  unpriced: 0,
  estimated: 0,
});

export function addTotals(a: Totals, b: Totals): Totals {
  return {
    turns: a.turns + b.turns,
    errors: a.errors + b.errors,
    ms: a.ms + b.ms,
    prompt: a.prompt + b.prompt,
    completion: a.completion + b.completion,
    cached: a.cached + b.cached,
    cost: a.cost + b.cost,
    priced: a.priced + b.priced,
    unpriced: a.unpriced + b.unpriced,
    estimated: a.estimated + b.estimated,
  };
}

export function turnTotals(
  { provider, cost, durationMs }: Pick<UtteranceEntry, 'provider' | 'cost' | 'durationMs'>,
  usage: Usage,
  estimated = false,
): Totals {
  const billable = provider !== SCRIPTED && usage.prompt + usage.completion > 0;
  return {
    ...usage,
    turns: 1,
    errors: 0,
    ms: durationMs,
    cost: cost ?? 0,
    priced: cost === undefined ? 0 : 1,
    unpriced: cost === undefined && billable ? 1 : 0,
    estimated: Number(estimated),
  };
}

/** A root entity with all its children and forks. It has that entity's id. */
export interface Thread extends Totals {
  id: string;
  /** Empty for a cast from the app or the command line. */
  agent: string;
  /** The start of its first intent. */
  title: string;
  /** The status of the latest run, not counting children's runs. */
  status: ThreadStatus;
  provider: string;
  model: string;
  forks: number;
  startedAt: number;
  updatedAt: number;
}

export const ThreadFilter = z.object({
  text: z.string().optional(),
  agent: z.string().optional(),
  status: ThreadStatus.optional(),
  gate: z.string().optional(),
  /** Only the threads in which this request caused a run. */
  request: z.string().optional(),
  bookmarked: z.boolean().optional(),
  since: z.number().optional(),
  until: z.number().optional(),
});
export type ThreadFilter = z.infer<typeof ThreadFilter>;

/** A row of the thread list. A filter that picks out turns also says which one matched. */
export interface Found {
  thread: Thread;
  hit?: { id: string; at: number; excerpt: string };
}

export interface FoundPage {
  rows: Found[];
  /** Counting stops at `COUNT_LIMIT`. */
  total: number;
}

export const COUNT_LIMIT = 1000;

export interface AgentSpend {
  agent: string;
  today: Totals;
  all: Totals;
}

export interface Mark {
  reward?: number;
  bookmarked?: boolean;
}

/** A turn that a message's handler caused. */
export interface CausedTurn {
  threadId: string;
  /** The turn's id. */
  id: string;
  entityId: string;
  at: number;
  durationMs: number;
  provider: string;
  model: string;
  line: string;
  ending?: Ending['status'];
}

/** A run that some process is working on now. */
export interface LiveRun {
  entityId: string;
  threadId: string;
  agent: string;
  depth: number;
  /** The trace of the message whose handler began it. */
  traceId?: string;
}

/** What has arrived of a turn that the loom does not hold whole yet. */
export interface Draft {
  entityId: string;
  turnId: string;
  at: number;
  text: string;
  thinking: string;
  args: string;
  charsPerSecond?: number;
  retry?: Retry;
}

export interface LoomActivity {
  runs: LiveRun[];
  approvals: Approval[];
}

/** One step of a thread's feed. `briefs` are the entries since the step before. */
export interface ThreadUpdate {
  thread: Thread;
  briefs: Brief[];
  /** Whether further entries are already stored. */
  more: boolean;
  marks: Record<string, Mark>;
  /** What spans say of its turns, by turn id. */
  notes: Record<string, TurnNotes>;
  /** The entities that are running. */
  running: string[];
  drafts: Draft[];
}
