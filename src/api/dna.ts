import { eventIterator, oc, type } from '@orpc/contract';
import { z } from 'zod';
import { ModelNames, type PricedModel, type ProviderModels } from '../model/dna/models.ts';
import { MergePlan } from '../model/dna/plan.ts';
import type { ForkEdit, InPlaceEdit, TurnPrompt } from '../model/dna/saving.ts';
import {
  type LeftOut,
  type MergeDraft,
  type MergePreview,
  type OpenedSource,
  type Remerge,
  RemergeChoice,
  type StaleMerge,
  type StateOccurrence,
} from '../model/dna/views.ts';
import type { Progress } from '../model/evaluation/progress.ts';
import { type TrialReport, TrialScript } from '../model/evaluation/trial.ts';

const agent = z.string();
const plan = MergePlan;
const draftId = z.string().regex(/^[\w-]{1,64}$/);

/** Only `trial` runs an agent's code; everything else parses it. */
export const dnaContract = {
  openAgent: oc.input(z.object({ agent })).output(type<OpenedSource>()),
  openFile: oc.input(z.object({ name: z.string(), base64: z.string() })).output(type<OpenedSource>()),

  preview: oc.input(z.object({ plan })).output(type<MergePreview>()),
  /** The text of one of the preview's `files`. */
  previewFile: oc.input(z.object({ plan, path: z.string() })).output(type<string>()),
  /** Where these strands of the result spell a state, and which of those places a renaming would change. */
  stateOccurrences: oc
    .input(z.object({ plan, strands: z.array(z.string()), state: z.string() }))
    .output(type<StateOccurrence[]>()),

  /** The workspace's providers, with the models that each can be asked for. */
  models: oc.output(type<ProviderModels[]>()),
  priceOf: oc.input(ModelNames).output(type<PricedModel>()),

  /** Newest first. */
  drafts: oc.output(type<MergeDraft[]>()),
  /** The drafts now, and again after each change to one. */
  watchDrafts: oc.output(eventIterator(type<MergeDraft[]>())),
  /**
   * `from` names the window that saves, and the revision that it began from. With it, the save fails with
   * `changed_elsewhere` if another window has saved since.
   */
  saveDraft: oc
    .input(
      z.object({
        id: draftId,
        plan,
        from: z.object({ window: z.string(), revision: z.string().optional() }).optional(),
      }),
    )
    .output(type<{ revision: string }>()),
  deleteDraft: oc.input(z.object({ id: draftId })).output(type<void>()),

  /**
   * Plays `messages` (payloads as JSON text) to the parents and to the result. Code from outside the
   * workspace fails with `untrusted` until `trust` is set. Aborting the call ends the processes.
   */
  trial: oc
    .input(TrialScript.extend({ plan, trust: z.boolean().default(false) }))
    .output(eventIterator(type<Progress<TrialReport>>())),

  /**
   * Writes a new agent folder, with the variables and grants that the plan passes on. It fails with
   * `already_exists` before it would replace one.
   */
  saveFolder: oc.input(z.object({ plan })).output(type<{ agent: string; folder: string }>()),
  /** What saving the result into its first parent's own source would change. It writes nothing. */
  editInPlace: oc.input(z.object({ plan })).output(type<InPlaceEdit>()),
  /** Writes that edit. It fails with `changed_meanwhile` unless the edit is still the one that had `digest`. */
  saveInPlace: oc.input(z.object({ plan, digest: z.string() })).output(type<void>()),
  /** The result as a DNA document, for the window to save. */
  exportDna: oc
    .input(z.object({ plan }))
    .output(type<{ fileName: string; text: string; leftOut: LeftOut[] }>()),

  /** For these two, `id` is a turn's, or an entity's for its last turn. */
  promptOfTurn: oc.input(z.object({ id: z.string() })).output(type<TurnPrompt>()),
  editOfFork: oc.input(z.object({ id: z.string() })).output(type<ForkEdit>()),

  staleMerges: oc.output(type<StaleMerge[]>()),
  /** Stops listing a merge as stale, until a parent changes again. Saving its re-merge does this too. */
  dismissStale: oc.input(z.object({ agent, digest: z.string() })).output(type<void>()),
  /** Carries the parents' changes into a saved merge. It writes no agent: save a plan made from its `source`. */
  remerge: oc
    .input(z.object({ agent, choices: z.record(z.string(), RemergeChoice).default({}) }))
    .output(type<Remerge>()),
};
