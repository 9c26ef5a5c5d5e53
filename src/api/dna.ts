import { oc, type } from '@orpc/contract';
import { z } from 'zod';
import { MergePlan } from '../model/dna/plan.ts';
import {
  type Draft,
  type LeftOut,
  type MergePreview,
  type OpenedSource,
  type Remerge,
  RemergeChoice,
  type StaleMerge,
  type TrialReport,
} from '../model/dna/views.ts';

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

  /** Newest first. */
  drafts: oc.output(type<Draft[]>()),
  saveDraft: oc.input(z.object({ id: draftId, plan })).output(type<void>()),
  deleteDraft: oc.input(z.object({ id: draftId })).output(type<void>()),

  /**
   * Plays `messages` (payloads as JSON text) to the parents and to the result. Code from outside the
   * workspace fails with `untrusted` until `trust` is set. Aborting the call ends the processes.
   */
  trial: oc
    .input(z.object({ plan, messages: z.array(z.string()).max(200), trust: z.boolean().default(false) }))
    .output(type<TrialReport>()),

  /** Writes a new agent folder, and fails with `already_exists` before it would replace one. */
  saveFolder: oc.input(z.object({ plan })).output(type<{ agent: string; folder: string }>()),
  /** The result as a DNA document, for the window to save. */
  exportDna: oc
    .input(z.object({ plan }))
    .output(type<{ fileName: string; text: string; leftOut: LeftOut[] }>()),

  staleMerges: oc.output(type<StaleMerge[]>()),
  /** Carries the parents' changes into a saved merge. It writes no agent: save a plan made from its `source`. */
  remerge: oc
    .input(z.object({ agent, choices: z.record(z.string(), RemergeChoice).default({}) }))
    .output(type<Remerge>()),
};
