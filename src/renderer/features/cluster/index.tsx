import './cluster.css';
import { Server } from 'lucide-react';
import { lazy, Suspense } from 'react';
import type { Feature } from '../../app/feature.ts';
import { clusterCommands, searchHosts } from './commands.ts';
import { HostSwitcher, HostTrouble, RemoteItem } from './frame-parts.tsx';
import { followCluster, useCluster } from './store.ts';
import { finishSwitch } from './switching.ts';

const OpenDialog = lazy(() => import('./dialogs.tsx'));

function Dialogs() {
  const dialog = useCluster((cluster) => cluster.dialog);
  return <Suspense>{dialog && <OpenDialog dialog={dialog} />}</Suspense>;
}

export const feature: Feature = {
  start() {
    followCluster();
    finishSwitch();
  },
  views: [
    { id: 'cluster', title: 'Cluster', icon: Server, order: 70, component: lazy(() => import('./view.tsx')) },
  ],
  sidebar: [{ order: -10, component: HostSwitcher }],
  bars: [{ order: -10, component: HostTrouble }],
  status: [{ order: -10, component: RemoteItem }],
  overlays: [{ order: 70, component: Dialogs }],
  commands: clusterCommands,
  search: searchHosts,
};
