// What starting a run and scoring it again both store of it.

import { createHash } from 'node:crypto';
import { type Case, type EvaluationSettings, spellAsScored } from '../../model/evaluation/definition.ts';
import type { EvaluationRun } from '../../model/evaluation/runs.ts';
import type { RunState } from '../../store/evaluations/run-store.ts';
import { maskStrings } from '../../store/loom/protect.ts';
import type { WorkspaceConfig } from '../../workspace/config.ts';

export function basisOf(cases: Case[], { scorers }: EvaluationSettings, scorersHash: string): string {
  const spelt = cases.map(spellAsScored(scorers)).sort();
  return createHash('sha256')
    .update(JSON.stringify([spelt, scorers, scorersHash]))
    .digest('hex')
    .slice(0, 12);
}

export const masked = <T>({ secrets }: WorkspaceConfig, data: T): T => maskStrings(data, secrets);

export function stateOf({ id, evaluation, finished, summary, ...state }: EvaluationRun): RunState {
  return state;
}
