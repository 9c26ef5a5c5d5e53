import { create } from 'zustand';
import { ConclaveError, type ErrorInfo, errorInfo } from '../../../base/errors.ts';
import { applyFix, applyPlanChange } from '../../../model/dna/changes.ts';
import type { GeneKey, MergePlan, PlanChange } from '../../../model/dna/plan.ts';
import type { Fix, MergeDraft, MergePreview } from '../../../model/dna/views.ts';
import { api, useConnection } from '../../app/api.ts';
import { answerFault } from './answers.ts';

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
  | { type: 'evolve' }
  | { type: 'save' }
  | { type: 'remerge'; agent: string }
  | { type: 'rename'; strands: string[]; state: string; initial?: string }
  | { type: 'question'; question: Question };

/** The draft that an open merge is kept in. Each save updates it, also after the merge is closed. */
interface DraftLink {
  id: string;
  /** The stored revision that the plan builds on. Undefined while nothing is stored. */
  revision?: string;
  /** A save is under way, so a new revision may be this window's own. */
  saving?: boolean;
}

interface EditorState {
  draft: DraftLink;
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
  /** What another window did to the draft: changed it, changed it while this one did, or removed it. */
  elsewhere?: 'changed' | 'diverged' | 'removed';
  picked?: GeneKey;
  /** The open gene takes the graph's room too. */
  enlarged?: boolean;
  /** The finding that the user has opened. */
  focus?: string;
  dialog?: DnaDialog;
}

const OPEN_DRAFT = 'dna.draft';
const UNDO_STEPS = 500;
/** Typing with no pause longer than this is undone as one step. */
const BURST_MS = 1500;

const THIS_WINDOW = crypto.randomUUID();

const blank = (): EditorState => ({ draft: { id: crypto.randomUUID() }, past: [], future: [] });

export const useEditor = create<EditorState>(blank);

/** Starts a new draft. */
export function openPlan(plan: MergePlan): void {
  const state = blank();
  localStorage.setItem(OPEN_DRAFT, state.draft.id);
  useEditor.setState({ ...state, plan }, true);
}

export function openDraft({ id, revision, plan }: MergeDraft): void {
  localStorage.setItem(OPEN_DRAFT, id);
  useEditor.setState({ ...blank(), draft: { id, revision }, plan, kept: plan }, true);
}

/** Back to the start screen. The draft stays. */
export function closePlan(): void {
  localStorage.removeItem(OPEN_DRAFT);
  useEditor.setState(blank(), true);
}

/** Opens the draft that was open when the page last went away. */
export async function reopenDraft(): Promise<void> {
  const id = localStorage.getItem(OPEN_DRAFT);
  const draft = id && (await api.dna.drafts()).find((each) => each.id === id);
  if (draft && !useEditor.getState().plan) openDraft(draft);
}

let burst: { subject: string; at: number } | undefined;

/** Makes choices, as one step to undo. */
export function change(...changes: PlanChange[]): void {
  step((plan) => changes.reduce(applyPlanChange, plan), typedInto(changes[0]));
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
  if (typed?.type === 'source' || typed?.type === 'set') return typed.gene;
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

export const pickGene = (picked: GeneKey | undefined): void => useEditor.setState({ picked });
export const openDnaDialog = (dialog: DnaDialog): void => useEditor.setState({ dialog });
export const closeDnaDialog = (): void => useEditor.setState({ dialog: undefined });
export const askQuestion = (question: Question): void => openDnaDialog({ type: 'question', question });

export function chooseFix(fix: Fix): void {
  function answer(text?: string): void {
    const { preview } = useEditor.getState();
    const fault = preview && text !== undefined ? answerFault(preview, fix.change, text) : undefined;
    if (fault) throw new ConclaveError('bad_answer', fault);
    step((plan) => applyFix(plan, fix, text));
  }
  if (fix.ask) askQuestion({ title: fix.label, ...fix.ask, answer });
  else answer();
}

/**
 * Runs `work` after each change of plan, one run at a time, skipping plans that a newer one has overtaken.
 * The function that it returns waits for the runs so far.
 */
function followPlan(
  work: (plan: MergePlan, draft: DraftLink) => Promise<Partial<EditorState>>,
): () => Promise<void> {
  let queue = Promise.resolve();
  function enqueue(): void {
    const { plan, draft } = useEditor.getState();
    if (!plan) return;
    const isOpen = () => useEditor.getState().draft === draft;
    queue = queue.then(async () => {
      if (isOpen() && useEditor.getState().plan !== plan) return;
      const outcome = await work(plan, draft);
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

/** Saves the plan. If another window has saved the draft meanwhile, the plan becomes a draft of its own. */
async function keepDraft(plan: MergePlan, draft: DraftLink): Promise<Partial<EditorState>> {
  const editor = useEditor.getState();
  if (editor.draft === draft && editor.kept === plan) return {};
  draft.saving = true;
  try {
    const from = { window: THIS_WINDOW, revision: draft.revision };
    Object.assign(draft, await api.dna.saveDraft({ id: draft.id, plan, from }));
    return {
      kept: plan,
      draftError: undefined,
      ...(editor.elsewhere !== 'diverged' && { elsewhere: undefined }),
    };
  } catch (error) {
    const draftError = errorInfo(error);
    if (draftError.code !== 'changed_elsewhere') return { kept: undefined, draftError };
    Object.assign(draft, { id: crypto.randomUUID(), revision: undefined });
    if (useEditor.getState().draft === draft) localStorage.setItem(OPEN_DRAFT, draft.id);
    return { ...(await keepDraft(plan, draft)), elsewhere: 'diverged' };
  } finally {
    draft.saving = false;
  }
}

const draftWritten = followPlan(keepDraft);

/** Takes in what another window has done to the open draft. A choice made here and not yet saved is left alone. */
export function followDrafts(drafts: MergeDraft[]): void {
  const { draft, plan, kept, past } = useEditor.getState();
  const stored = drafts.find(({ id }) => id === draft.id);
  if (!plan || kept !== plan || draft.saving || !draft.revision || stored?.revision === draft.revision)
    return;
  draft.revision = stored?.revision;
  burst = undefined;
  useEditor.setState(
    stored
      ? {
          plan: stored.plan,
          kept: stored.plan,
          past: [...past, plan].slice(-UNDO_STEPS),
          future: [],
          elsewhere: 'changed',
        }
      : { kept: undefined, elsewhere: 'removed' },
  );
}

/** Stores the open merge again, after another window has removed its draft. */
export function keepAgain(): void {
  useEditor.setState(({ plan }) => ({ plan: plan && { ...plan } }));
}

/** Waits for the writes that are under way, or one of them would bring the draft back. */
export async function deleteDraft(draft: DraftLink): Promise<void> {
  await draftWritten();
  draft.revision = undefined;
  await api.dna.deleteDraft({ id: draft.id });
}
