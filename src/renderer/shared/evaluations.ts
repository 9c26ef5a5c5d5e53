import { create } from 'zustand';
import type { LiveRun } from '../../model/evaluation/views.ts';
import { api, subscribe } from '../app/api.ts';

/** The runs of evaluations that are under way, in any process. */
export const useRunsUnderWay = create<{ runs: LiveRun[] }>(() => ({ runs: [] }));

export function followRuns(): void {
  subscribe(
    (options) => api.evaluations.runs.watchRunning(undefined, options),
    (runs) => useRunsUnderWay.setState({ runs }),
  );
}

export const anyRunUnderWay = (): boolean => useRunsUnderWay.getState().runs.length > 0;

export const cancelAllRuns = (): Promise<unknown> =>
  Promise.all(useRunsUnderWay.getState().runs.map(({ id }) => api.evaluations.runs.cancel({ id })));
