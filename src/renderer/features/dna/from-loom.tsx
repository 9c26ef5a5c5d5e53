import { lazy } from 'react';
import { create } from 'zustand';
import { newPlan } from '../../../model/dna/plan.ts';
import { api } from '../../app/api.ts';
import { showView } from '../../app/navigation.ts';
import { toast } from '../../ui/feedback/toast.tsx';
import { childName } from './sources.ts';
import { openDraft, openPlan, pickGene, useEditor } from './store.ts';

/** Opens the prompt that made a turn. It reuses a draft of that agent alone, so that drafts do not pile up. */
export async function showPrompt(turn: string): Promise<void> {
  const { source, gene, isCurrent } = await api.dna.promptOfTurn({ id: turn });
  const isOfIt = (sources: string[] = []) => sources.length === 1 && sources[0] === source.id;
  if (!isOfIt(useEditor.getState().plan?.sources)) {
    const draft = (await api.dna.drafts()).find(({ plan }) => isOfIt(plan.sources));
    if (draft) openDraft(draft);
    else openPlan(newPlan(childName([source]), [source.id]));
  }
  pickGene(gene);
  showView('dna');
  if (!isCurrent) toast('This prompt has changed since that turn.');
}

const useForkToKeep = create<{ fork?: string }>(() => ({}));

export const keepChange = (fork: string): void => useForkToKeep.setState({ fork });

const KeepDialog = lazy(() => import('./dialogs/keep-dialog.tsx'));

export function KeepOverlay() {
  const { fork } = useForkToKeep();
  return fork !== undefined && <KeepDialog fork={fork} onClose={() => useForkToKeep.setState({}, true)} />;
}
