import './debugger.css';
import { Bug } from 'lucide-react';
import { lazy } from 'react';
import type { Feature } from '../../app/feature.ts';
import { followDebugger } from '../../shared/debugger.ts';
import { debuggerCommands } from './commands.ts';
import { DebuggerDialogs } from './dialogs.tsx';
import { DebugTools, PauseBar, TracingStatus } from './pause-bar.tsx';
import { showTrail } from './store.ts';
import { returnToLive } from './time-travel.ts';
import { TimelineBar } from './timeline.tsx';
import { TrailSection } from './trail.tsx';

export const feature: Feature = {
  start: followDebugger,
  drawer: [
    { id: 'debugger', title: 'Debugger', icon: Bug, order: 10, component: lazy(() => import('./panel.tsx')) },
  ],
  details: [{ order: 20, component: TrailSection }],
  toolbar: [{ order: 0, component: DebugTools }],
  bars: [
    { order: 10, component: TimelineBar },
    { order: 20, component: PauseBar },
  ],
  status: [{ order: 40, component: TracingStatus }],
  overlays: [{ order: 10, component: DebuggerDialogs }],
  commands: debuggerCommands,
  services: { returnToLive, showTrail },
};
