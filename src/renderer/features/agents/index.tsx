import './agents.css';
import './panes.css';
import { FileCode, House, KeyRound, ScrollText, SquareTerminal, Stethoscope } from 'lucide-react';
import { lazy } from 'react';
import type { Feature } from '../../app/feature.ts';
import { followAgents } from '../../shared/agents.ts';
import { openFile, startAgents, stopAgents } from './actions.ts';
import { AgentCounts, RestartOffer, StopAll, TravelRequests } from './bars.tsx';
import { agentCommands, searchAgents } from './commands.ts';
import { AgentSettings, AgentSummary } from './details.tsx';
import { AgentDialogs } from './dialogs/index.tsx';
import { DropImport } from './drop-import.tsx';
import Home from './home.tsx';
import { TerminalPane } from './output/terminal-pane.tsx';
import { Sidebar } from './sidebar/sidebar.tsx';

export const feature: Feature = {
  start: followAgents,
  views: [
    { id: 'home', title: 'Home', icon: House, order: 0, component: Home },
    {
      id: 'files',
      title: 'Files',
      icon: FileCode,
      order: 60,
      component: lazy(() => import('./files/files-view.tsx')),
    },
  ],
  sidebar: [{ order: 0, component: Sidebar }],
  drawer: [
    { id: 'terminal', title: 'Terminal', icon: SquareTerminal, order: 0, component: TerminalPane },
    {
      id: 'logs',
      title: 'Logs',
      icon: ScrollText,
      order: 5,
      component: lazy(() => import('./output/logs-pane.tsx')),
    },
  ],
  details: [
    { order: 0, component: AgentSummary },
    { order: 80, component: AgentSettings },
  ],
  bars: [
    { order: 0, component: TravelRequests },
    { order: 90, component: RestartOffer },
  ],
  status: [
    { order: 15, component: AgentCounts },
    { order: 95, component: StopAll },
  ],
  settings: [
    {
      id: 'secrets',
      title: 'Secrets',
      icon: KeyRound,
      order: 30,
      component: lazy(() => import('./secrets/secrets-page.tsx')),
    },
    {
      id: 'machine',
      title: 'This machine',
      icon: Stethoscope,
      order: 90,
      component: lazy(() => import('./doctor-page.tsx')),
    },
  ],
  overlays: [
    { order: 0, component: AgentDialogs },
    { order: 1, component: DropImport },
  ],
  commands: agentCommands,
  search: searchAgents,
  services: { openFile, startAgents, stopAgents },
};
