import { create } from 'zustand';
import { type ErrorInfo, errorInfo } from '../../../base/errors.ts';
import { applyChange, applyFix } from '../../../model/dna/changes.ts';
import type { GeneKey, MergePlan, PlanChange } from '../../../model/dna/plan.ts';
import type { Draft, Fix, MergePreview } from '../../../model/dna/views.ts';
import { api, useConnection } from '../../app/api.ts';

export interface Question {
  title: string;
  label: string;
  hint?: string;
  initial: string;
  answer(text: string): void;
}

export type DnaDialog =
  | { type: 'parents' }
  | { type: 'trial' }
  | { type: 'save' }
  | { type: 'remerge'; agent: string }
  | { type: 'question'; question: Question };

interface Editor {
  draftId: string;
  /** Undefined on the start screen. */
  plan?: MergePlan;
  past: MergePlan[];
  future: MergePlan[];
  /** The latest that the host has made; `previewed` is the plan that it shows. */
  preview?: MergePreview;
  previewed?: MergePlan;
  previewError?: ErrorInfo;
  /** The plan that is safely in the draft. */
  kept?: MergePlan;
  draftError?: ErrorInfo;
  picked?: GeneKey;
  /** The finding that the user has opened. */
  focus?: string;
  dialog?: DnaDialog;
}

const OPEN_DRAFT = 'dna.draft';
const UNDO_STEPS = 500;
/** Typing with no pause longer than this is undone as one step. */
const BURST_MS = 1500;

const blank = (): Editor => ({ draftId: crypto.randomUUID(), past: [], future: [] });

export const useEditor = create<Editor>(blank);

export function openPlan(plan: MergePlan, draftId: string = crypto.randomUUID()): void {
  localStorage.setItem(OPEN_DRAFT, draftId);
  useEditor.setState({ ...blank(), plan, draftId }, true);
}

/** Back to the start screen. The draft stays. */
export function closePlan(): void {
  localStorage.removeItem(OPEN_DRAFT);
  useEditor.setState(blank(), true);
}

/** Opens the draft that was open when the page last went away. */
export async function restoreDraft(): Promise<void> {
  const id = localStorage.getItem(OPEN_DRAFT);
  const draft = id && (await listDrafts()).find((each) => each.id === id);
  if (draft && !useEditor.getState().plan) openPlan(draft.plan, draft.id);
}

let burst: { subject: string; at: number } | undefined;

/** Makes choices, as one step to undo. */
export function change(...changes: PlanChange[]): void {
  step((plan) => changes.reduce(applyChange, plan), typedInto(changes[0]));
}

function step(update: (plan: MergePlan) => MergePlan, subject?: string): void {
  const { plan, past } = useEditor.getState();
  if (!plan) return;
  const next = update(plan);
  if (JSON.stringify(next) === JSON.stringify(plan)) return;
  const continues = subject !== undefined && subject === burst?.subject && Date.now() - burst.at < BURST_MS;
  burst = subject === undefined ? undefined : { subject, at: Date.now() };
  useEditor.setState({ plan: next, past: continues ? past : [...past, plan].slice(-UNDO_STEPS), future: [] });
}

function typedInto(typed: PlanChange | undefined): string | undefined {
  if (typed?.type === 'source') return typed.gene;
  return typed?.type === 'name' ? 'name' : undefined;
}

export function undo(): void {
  const { plan, past, future } = useEditor.getState();
  burst = undefined;
  if (plan && past.length > 0)
    useEditor.setState({ plan: past.at(-1), past: past.slice(0, -1), future: [plan, ...future] });
}

export function redo(): void {
  const { plan, past, future } = useEditor.getState();
  if (plan && future.length > 0)
    useEditor.setState({ plan: future[0], past: [...past, plan], future: future.slice(1) });
}

export const pick = (picked: GeneKey | undefined): void => useEditor.setState({ picked });
export const openDialog = (dialog: DnaDialog): void => useEditor.setState({ dialog });
export const closeDialog = (): void => useEditor.setState({ dialog: undefined });
export const ask = (question: Question): void => openDialog({ type: 'question', question });

export function chooseFix(fix: Fix): void {
  const answer = (text?: string) => step((plan) => applyFix(plan, fix, text));
  if (fix.ask) ask({ title: fix.label, ...fix.ask, answer });
  else answer();
}

/**
 * Runs `work` after each change of plan, one run at a time, skipping plans that a newer one has overtaken.
 * The result waits for the runs so far.
 */
function followPlan(
  work: (plan: MergePlan, draftId: string) => Promise<Partial<Editor>>,
): () => Promise<void> {
  let queue = Promise.resolve();
  function enqueue(): void {
    const { plan, draftId } = useEditor.getState();
    if (!plan) return;
    const isOpen = () => useEditor.getState().draftId === draftId;
    queue = queue.then(async () => {
      if (isOpen() && useEditor.getState().plan !== plan) return;
      const outcome = await work(plan, draftId);
      if (isOpen()) useEditor.setState(outcome);
    });
  }
  useEditor.subscribe(({ plan }, before) => plan !== before.plan && enqueue());
  // What was chosen while the host was away has yet to reach it.
  useConnection.subscribe(({ epoch }, before) => epoch !== before.epoch && enqueue());
  return () => queue;
}

followPlan((plan) =>
  api.dna.preview({ plan }).then(
    (preview) => ({ preview, previewed: plan, previewError: undefined }),
    (error: unknown) => ({ previewed: plan, previewError: errorInfo(error) }),
  ),
);

const draftWritten = followPlan((plan, id) =>
  api.dna.saveDraft({ id, plan }).then(
    () => ({ kept: plan, draftError: undefined }),
    (error: unknown) => ({ draftError: errorInfo(error) }),
  ),
);

export async function listDrafts(): Promise<Draft[]> {
  await draftWritten();
  return api.dna.drafts();
}

/** Waits for the writes that are under way, or one of them would bring the draft back. */
export async function deleteDraft(id: string): Promise<void> {
  await draftWritten();
  await api.dna.deleteDraft({ id });
}
