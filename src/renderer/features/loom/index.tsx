import { Cpu, GitBranch } from 'lucide-react';
import { lazy } from 'react';
import type { Feature } from '../../app/feature.ts';
import type { Selection } from '../../app/navigation.ts';
import { loomCommands, searchLoom } from './commands.ts';
import { LoomStatus } from './status.tsx';
import { followLoom, forkFrom, showThreads, useLoom } from './store.ts';

const Dialogs = lazy(() => import('./dialogs/dialogs.tsx'));
const TurnDetails = lazy(() => import('./details.tsx'));

function Overlays() {
  return useLoom(({ dialog }) => dialog !== undefined) && <Dialogs />;
}

function Details({ selection }: { selection: Selection }) {
  return selection.kind === 'turn' && <TurnDetails id={selection.id} />;
}

export const feature: Feature = {
  start: followLoom,
  views: [
    { id: 'loom', title: 'Loom', icon: GitBranch, order: 10, component: lazy(() => import('./view.tsx')) },
  ],
  details: [{ order: 40, component: Details }],
  status: [{ order: 60, component: LoomStatus }],
  settings: [
    {
      id: 'models',
      title: 'Models',
      icon: Cpu,
      order: 10,
      component: lazy(() => import('./settings/models.tsx')),
    },
  ],
  overlays: [{ order: 40, component: Overlays }],
  commands: loomCommands,
  search: searchLoom,
  services: { forkFrom, showThreads },
};
