import type { SourcePlace } from '../../base/errors.ts';
import type { GeneKey, MergePlan } from './plan.ts';
import type { OpenedSource } from './views.ts';

/** What saving a plan in place would write into an agent's own source. */
export interface InPlaceEdit {
  agent: string;
  /** The folder of its code, which the paths are relative to. */
  root: string;
  /** Each with its unified diff, in which stored secrets are masked. */
  files: { path: string; diff: string }[];
  /** Stands for exactly these changes to the files as they are now. */
  digest: string;
  /** What else saving does, or does not do, a sentence each. */
  notes: string[];
}

/** The prompt that made a turn. */
export interface TurnPrompt {
  source: OpenedSource;
  gene: GeneKey;
  where: SourcePlace;
  /** False when the source has been given another prompt since. */
  isCurrent: boolean;
}

/** The edit that gives an agent the prompt or the model that a fork tried. */
export interface ForkEdit {
  plan: MergePlan;
  /** A sentence on each way in which the agent will still differ from the fork. */
  notes: string[];
}
