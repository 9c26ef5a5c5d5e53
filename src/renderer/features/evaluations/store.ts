import { create } from 'zustand';
import { createJSONStorage, persist } from 'zustand/middleware';
import type { MergePlan } from '../../../model/dna/plan.ts';
import type { EvaluationRun } from '../../../model/evaluation/runs.ts';
import type { CaseOrigin, CaseRow, ListedEvaluation } from '../../../model/evaluation/views.ts';
import { api } from '../../app/api.ts';
import { select, showView, useNavigation } from '../../app/navigation.ts';
import { useStoredValue } from '../../app/use-query.ts';

export type Tab = 'results' | 'cases' | 'scorers';

export type EvaluationDialog =
  | { type: 'new'; agent?: string }
  /** `parents` are the names of the agents that the draft was made from. */
  | { type: 'run'; draft?: { plan: MergePlan; parents: string[] } }
  | { type: 'add'; origin: CaseOrigin }
  | { type: 'case'; name: string; row?: CaseRow }
  | { type: 'resume' | 'judge' | 'remove'; run: EvaluationRun };

interface EvaluationsState {
  /** The evaluation on show. */
  name?: string;
  tab: Tab;
  /** The runs that the user picked to compare. Without them the view follows the newest. */
  chosen: { run?: number; baseline?: number };
  /** The run on show, which the commands act on. */
  shown?: EvaluationRun;
  dialog?: EvaluationDialog;
  /** Counts this window's edits, so that every list reads the files again at once. */
  edits: number;
}

export const useEvaluations = create<EvaluationsState>()(
  persist((): EvaluationsState => ({ tab: 'results', chosen: {}, edits: 0 }), {
    name: 'evaluations',
    storage: createJSONStorage(() => sessionStorage),
    partialize: ({ name, tab, chosen }) => ({ name, tab, chosen }),
  }),
);

const { getState, setState } = useEvaluations;

export function showEvaluation(name?: string, tab: Tab = 'results', chosen = {}): void {
  setState({ name: name ?? getState().name, tab, chosen });
  // A result that was open belongs to what was shown before.
  if (useNavigation.getState().selection?.kind === 'result') select(undefined, 'evaluations');
  showView('evaluations');
}

export const openEvaluationDialog = (dialog?: EvaluationDialog): void => void setState({ dialog });
export const closeEvaluationDialog = (): void => openEvaluationDialog();

export const rereadEvaluations = (): void => void setState(({ edits }) => ({ edits: edits + 1 }));

export function useEvaluationList() {
  const edits = useEvaluations((state) => state.edits);
  return useStoredValue((options) => api.evaluations.list(undefined, options), [edits]);
}

/** The evaluation that the user last looked at, if it is of one of `agents`, or else the first that is. */
export function evaluationOf(listed: ListedEvaluation[], agents: string[]): ListedEvaluation | undefined {
  const own = listed.filter(({ outline }) => outline && agents.includes(outline.settings.agent));
  return own.find(({ name }) => name === getState().name) ?? own[0];
}
