import { errorInfo } from '../../../base/errors.ts';
import type { EvaluationRun } from '../../../model/evaluation/runs.ts';
import { api } from '../../app/api.ts';
import { toast } from '../../ui/feedback/toast.tsx';
import { openEvaluationDialog } from './store.ts';

/** Such as `Run 3 · Triage`. */
export const runTitle = ({ id, variant }: EvaluationRun): string => `Run ${id} · ${variant.name}`;

export const isResumable = ({ status }: EvaluationRun): boolean => status !== 'running' && status !== 'done';

/** A run that reached its cap would stop again at once, so it asks for a higher one. */
export async function resume(run: EvaluationRun): Promise<void> {
  if (run.status === 'capped' && run.settings.cap !== undefined)
    openEvaluationDialog({ type: 'resume', run });
  else await api.evaluations.runs.resume({ id: run.id });
}

/** Asks first where a judge would have to be paid. */
export async function scoreAgain(run: EvaluationRun): Promise<void> {
  try {
    await api.evaluations.runs.scoreAgain({ id: run.id });
    toast(`Run ${run.id} was scored again, with no model call.`);
  } catch (error) {
    if (errorInfo(error).code !== 'needs_judge') throw error;
    openEvaluationDialog({ type: 'judge', run });
  }
}
