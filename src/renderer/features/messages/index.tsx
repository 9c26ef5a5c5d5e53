import { Gauge, MessagesSquare, RadioTower, SlidersHorizontal } from 'lucide-react';
import { lazy, Suspense } from 'react';
import type { Feature } from '../../app/feature.ts';
import type { Selection } from '../../app/navigation.ts';
import { messageCommands } from './commands.ts';
import { RelayItems, RelayTrouble, TrafficItems } from './relay-status.tsx';
import { useEditedRule } from './rules/rule-actions.ts';
import { showMessages, watchTraffic } from './store.ts';
import './messages.css';

const MessageDetails = lazy(() => import('./message-details.tsx'));
const RuleDialog = lazy(() => import('./rules/rule-dialog.tsx'));

function Details({ selection }: { selection: Selection }) {
  return selection.kind === 'message' && <MessageDetails id={selection.id} />;
}

function Dialogs() {
  const rule = useEditedRule((edited) => edited.rule);
  return <Suspense>{rule && <RuleDialog key={rule.id} rule={rule} />}</Suspense>;
}

export const feature: Feature = {
  start: watchTraffic,
  views: [
    {
      id: 'messages',
      title: 'Messages',
      icon: MessagesSquare,
      order: 45,
      component: lazy(() => import('./messages-view.tsx')),
    },
  ],
  details: [{ order: 10, component: Details }],
  drawer: [
    {
      id: 'rules',
      title: 'Relay rules',
      icon: SlidersHorizontal,
      order: 30,
      component: lazy(() => import('./rules/rules-pane.tsx')),
    },
  ],
  bars: [{ order: 10, component: RelayTrouble }],
  status: [
    { order: 0, component: RelayItems },
    { order: 20, component: TrafficItems },
  ],
  settings: [
    {
      id: 'relay',
      title: 'Relay',
      icon: RadioTower,
      order: 10,
      component: lazy(() => import('./relay-settings.tsx')),
    },
    {
      id: 'limits',
      title: 'Limits',
      icon: Gauge,
      order: 60,
      component: lazy(() => import('./limits-settings.tsx')),
    },
  ],
  overlays: [{ order: 30, component: Dialogs }],
  commands: messageCommands,
  services: { showMessages },
};
