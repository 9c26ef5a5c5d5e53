// An evolution is one search for a better agent. docs/evolve.md describes it.

import { z } from 'zod';
import type { ErrorInfo } from '../../base/errors.ts';
import type { PairedTest } from '../evaluation/statistics.ts';
import { Budget } from './events.ts';
import type { Variable } from './space.ts';

export const MOST_TEXT_LENGTH = 100_000;

const Text = z.string().trim().min(1).max(MOST_TEXT_LENGTH);

/** Another prompt, description or model to try. `gene` is its variable's id, or the gene's in any parent. */
export const Alternative = z.object({ gene: z.string(), value: Text, provider: Text.optional() });
export type Alternative = z.infer<typeof Alternative>;

export const EvolutionRequest = z.object({
  /** The evaluation's name or file. */
  evaluation: z.string(),
  budget: Budget,
  seed: z.number().int().nonnegative().default(0),
  /** Whether each gene may vary. Those not named here do, but for hooks and the winners of a fuse. */
  vary: z.record(z.string(), z.boolean()).default({}),
  alternatives: z.array(Alternative).max(100).default([]),
  /** The model that proposes prompts and descriptions. With neither field it is the workspace's default. */
  proposer: z.object({ provider: Text, model: Text }).partial().optional(),
});
export type EvolutionRequest = z.infer<typeof EvolutionRequest>;

export interface GeneChoice extends Pick<Variable, 'id' | 'kind' | 'label' | 'varies'> {
  options: string[];
  /** Whether another text or model can be given for it. */
  takesAlternatives: boolean;
}

/** What an evolution would do, to show before it starts. */
export interface EvolutionEstimate {
  /** A sentence that names the tools which will really run. */
  effects: string;
  /** Sentences on the cases, the children and the cost. */
  sentences: string[];
  genes: GeneChoice[];
  /** Why it cannot start as it is. */
  fault?: ErrorInfo;
}

export interface MemberView {
  id: number;
  name: string;
  isParent: boolean;
  from: number[];
  /** Whose code it runs. */
  base: string;
  /** In what it differs from that code. */
  changes: string[];
  /** Its place in the search's present order, from 0. That weighs its relatives' runs too, and how hard its cases were. */
  rank: number;
  /** The search cases that it ran, its mean score on them, and how many ended in an error. */
  cases: number;
  score: number;
  errors: number;
  firstError?: string;
  /** Dollars for one case. Null when that is not known. */
  cost: number | null;
  /** `kept` is best on some case or cheapest for its score, and `passed_over` is neither. */
  status: 'running' | 'winner' | 'kept' | 'passed_over' | 'dropped';
}

/** The runs that had one option of a gene, against the runs of the same cases that had another. */
export interface GeneEffect {
  gene: string;
  option: string;
  /** Missing when the other runs left the gene out. */
  against?: string;
  /** How many cases were run both ways. */
  cases: number;
  score: number;
  /** Whether the change in score is more than chance would give. */
  significant: boolean;
  /** In dollars for one case. */
  cost: number | null;
}

export interface HeldOutScore {
  name: string;
  score: number;
  errors: number;
}

export interface Outcome {
  /** `better` means significantly better than every parent. */
  verdict: 'better' | 'no_better' | 'not_measured';
  /** The verdict in plain words, with its figures. */
  text: string;
  winner: number | null;
  /** How many held-out cases the winner and every parent ran. */
  cases: number;
  child?: HeldOutScore;
  /** The best first, each with the child's gain over it. */
  parents: (HeldOutScore & { gain: PairedTest })[];
}

export interface EvolutionSummary {
  id: number;
  evaluation: string;
  parents: string[];
  startedAt: number;
  /** `paused` is any that stopped short, after a crash too. */
  status: 'running' | 'paused' | 'failed' | 'done';
  error?: ErrorInfo;
  budget: Budget;
  /** `reserved` is the part of `dollars` that is set aside for calls in flight, or for those that a crash lost. */
  spent: { cases: number; dollars: number; reserved: number };
  /** Some model had no price, so `spent.dollars` is too low. */
  hasUnknownCost: boolean;
  outcome?: Outcome;
}

/** An evolution whose journal cannot be read is listed with the reason. */
export type ListedEvolution = EvolutionSummary | { id: number; status: 'unreadable'; error: ErrorInfo };

export interface EvolutionReport extends EvolutionSummary {
  seed: number;
  cases: { search: number; heldOut: number };
  members: MemberView[];
  effects: GeneEffect[];
  /** Why the checks rejected children, each reason once. */
  rejections: string[];
  /** Sentences on the ways in which its cases did not run as they would in the app. */
  notes: string[];
}
