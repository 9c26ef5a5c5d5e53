import { CircleStop, ClipboardCheck, ListPlus, Play, Plus, RefreshCw, StepForward } from 'lucide-react';
import { lazy, Suspense } from 'react';
import { formatCount } from '../../../base/format.ts';
import { api } from '../../app/api.ts';
import { inGroup, type PaletteEntry, runCommand } from '../../app/commands.ts';
import type { Feature } from '../../app/feature.ts';
import { type Selection, useNavigation } from '../../app/navigation.ts';
import { anyRunUnderWay, cancelAllRuns, followRuns, useRunsUnderWay } from '../../shared/evaluations.ts';
import { WorkStatus } from '../../shared/work-status.tsx';
import { isResumable, resume, scoreAgain } from './run-actions.ts';
import { evaluationOf, openEvaluationDialog, showEvaluation, useEvaluations } from './store.ts';

const Dialogs = lazy(() => import('./dialogs/dialogs.tsx'));
const ResultDetails = lazy(() => import('./results/details.tsx'));

const { getState } = useEvaluations;

function Overlays() {
  return useEvaluations(({ dialog }) => dialog !== undefined) && <Dialogs />;
}

function Details({ selection }: { selection: Selection }) {
  if (selection.kind !== 'result') return null;
  const { kind: _, ...key } = selection;
  return (
    <Suspense>
      <ResultDetails resultKey={key} />
    </Suspense>
  );
}

/** The runs under way and, from every view, the way to stop them. */
function Status() {
  const running = useRunsUnderWay(({ runs }) => runs);
  const total = (field: 'finished' | 'planned') =>
    formatCount(running.reduce((sum, run) => sum + run[field], 0));
  return (
    running[0] && (
      <WorkStatus
        onShow={() => showEvaluation(running[0]?.evaluation)}
        cancelLabel="Cancel all evaluations"
        onCancel={() => runCommand('evaluations.cancel')}
      >
        Evaluating {total('finished')} of {total('planned')}
      </WorkStatus>
    )
  );
}

function selectedOrigin() {
  const { selection } = useNavigation.getState();
  if (selection?.kind === 'message') return { type: 'message' as const, id: selection.id };
  return selection?.kind === 'turn' ? { type: 'turn' as const, id: selection.id } : undefined;
}

const commands = inGroup('Evaluations', [
  {
    id: 'evaluations.new',
    title: 'New evaluation…',
    icon: Plus,
    run: () => openEvaluationDialog({ type: 'new' }),
  },
  {
    id: 'evaluations.run',
    title: 'Run an evaluation…',
    icon: Play,
    keywords: ['score', 'test'],
    run: () => openEvaluationDialog({ type: 'run' }),
  },
  {
    id: 'evaluations.cancel',
    title: 'Cancel all evaluations',
    icon: CircleStop,
    unavailable: () => !anyRunUnderWay() && 'No evaluation is running.',
    run: cancelAllRuns,
  },
  {
    id: 'evaluations.resume',
    title: 'Resume the run',
    icon: StepForward,
    view: 'evaluations',
    unavailable() {
      const { shown } = getState();
      return !(shown && isResumable(shown)) && 'Open a run that was stopped first.';
    },
    run({ shown } = getState()) {
      return shown && resume(shown);
    },
  },
  {
    id: 'evaluations.score',
    title: 'Score the run again',
    icon: RefreshCw,
    view: 'evaluations',
    unavailable() {
      const { shown } = getState();
      return (!shown || shown.status === 'running') && 'Open a run that has ended first.';
    },
    run({ shown } = getState()) {
      return shown && scoreAgain(shown);
    },
  },
  {
    id: 'evaluations.add',
    title: 'Add as a case…',
    icon: ListPlus,
    unavailable: () => !selectedOrigin() && 'Select a message or a turn first.',
    run(origin = selectedOrigin()) {
      if (origin) openEvaluationDialog({ type: 'add', origin });
    },
  },
]);

async function search(): Promise<PaletteEntry[]> {
  return (await api.evaluations.list()).map(({ name }) => ({
    id: `evaluation:${name}`,
    title: `Evaluation ${name}`,
    group: 'Evaluations',
    icon: ClipboardCheck,
    run: () => showEvaluation(name),
  }));
}

export const feature: Feature = {
  start: followRuns,
  views: [
    {
      id: 'evaluations',
      title: 'Evaluations',
      icon: ClipboardCheck,
      order: 30,
      wide: true,
      component: lazy(() => import('./view.tsx')),
    },
  ],
  details: [{ order: 55, component: Details }],
  status: [{ order: 55, component: Status }],
  overlays: [{ order: 55, component: Overlays }],
  commands,
  search,
  services: {
    addCase: (origin) => openEvaluationDialog({ type: 'add', origin }),
    evaluateDraft: (plan, parents) => openEvaluationDialog({ type: 'run', draft: { plan, parents } }),
    showEvaluationOf: async (agent) =>
      showEvaluation(evaluationOf(await api.evaluations.list(), [agent])?.name),
  },
};
