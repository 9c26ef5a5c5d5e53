import {
  Bot,
  CirclePlay,
  CopyPlus,
  FilePlus2,
  FolderInput,
  KeyRound,
  Layers,
  Play,
  RotateCw,
  Save,
  ScrollText,
  Square,
  SquareTerminal,
  Stethoscope,
  Trash2,
} from 'lucide-react';
import { canStart, isActive } from '../../../model/agents/agent.ts';
import { api } from '../../app/api.ts';
import { inGroup, type PaletteEntry, type WindowCommand } from '../../app/commands.ts';
import { openDrawer, showSettings } from '../../app/layout.ts';
import { useNavigation } from '../../app/navigation.ts';
import { listedAgent, useAgents } from '../../shared/agents.ts';
import { anyRunUnderWay, cancelAllRuns } from '../../shared/evaluations.ts';
import { restartAgent, showDetails, startAgents, startDemo, startGroup, stopAgents } from './actions.ts';
import { openAgentDialog } from './dialogs/state.ts';
import { shownFile } from './files/store.ts';

type Entry = Omit<PaletteEntry, 'group'>;

const all = () => useAgents.getState().agents;
const startable = () => all().filter((agent) => canStart(agent) && !isActive(agent.status));

function onCurrent(run: (name: string) => unknown): Pick<WindowCommand, 'run' | 'unavailable'> {
  const current = () => listedAgent(useNavigation.getState().agent)?.name;
  return { unavailable: () => !current() && 'Pick an agent first.', run: () => run(current() ?? '') };
}

export const agentCommands = inGroup('Agents', [
  { id: 'agents.demo', title: 'Run the demo', icon: CirclePlay, run: startDemo },
  { id: 'agents.new', title: 'New agent…', icon: FilePlus2, run: () => openAgentDialog({ kind: 'new' }) },
  {
    id: 'agents.import',
    title: 'Import agents…',
    icon: FolderInput,
    keywords: ['git', 'clone'],
    run: () => openAgentDialog({ kind: 'import' }),
  },
  { id: 'agents.group', title: 'New group…', icon: Layers, run: () => openAgentDialog({ kind: 'group' }) },
  {
    id: 'agents.start',
    title: 'Start the selected agent',
    icon: Play,
    ...onCurrent((name) => startAgents([name])),
  },
  {
    id: 'agents.restart',
    title: 'Restart the selected agent',
    icon: RotateCw,
    shortcut: 'Mod+Shift+Enter',
    ...onCurrent(restartAgent),
  },
  {
    id: 'agents.stop',
    title: 'Stop the selected agent',
    icon: Square,
    ...onCurrent((name) => stopAgents([name])),
  },
  {
    id: 'agents.instances',
    title: 'Add instances of the selected agent…',
    icon: CopyPlus,
    ...onCurrent((name) => openAgentDialog({ kind: 'instances', name })),
  },
  {
    id: 'agents.remove',
    title: 'Remove the selected agent…',
    icon: Trash2,
    ...onCurrent((name) => openAgentDialog({ kind: 'remove', name })),
  },
  {
    id: 'agents.start-all',
    title: 'Start all agents',
    icon: Play,
    unavailable: () => startable().length === 0 && 'No trusted agent is left to start.',
    run: () => startAgents(startable().map(({ name }) => name)),
  },
  {
    id: 'agents.stop-all',
    title: 'Stop all agents',
    icon: Square,
    shortcut: 'Mod+Shift+X',
    unavailable: () =>
      !all().some(({ status }) => isActive(status)) && !anyRunUnderWay() && 'No agent is running.',
    run: () => Promise.all([api.agents.stopAll(), api.loom.cancel({}), cancelAllRuns()]),
  },
  {
    id: 'agents.save-file',
    title: 'Save the file',
    icon: Save,
    shortcut: 'Mod+S',
    view: 'files',
    unavailable: () => !shownFile.current && 'Open a file in Files first.',
    run: () => shownFile.current?.save(),
  },
  {
    id: 'agents.terminal',
    title: 'Show the terminal',
    icon: SquareTerminal,
    run: () => openDrawer('terminal'),
  },
  { id: 'agents.logs', title: 'Search logs', icon: ScrollText, run: () => openDrawer('logs') },
  {
    id: 'agents.secrets',
    title: 'Secrets…',
    icon: KeyRound,
    keywords: ['key', 'token'],
    run: () => showSettings('secrets'),
  },
  {
    id: 'agents.trash',
    title: 'Open the trash…',
    icon: Trash2,
    keywords: ['restore'],
    run: () => openAgentDialog({ kind: 'trash' }),
  },
  {
    id: 'agents.doctor',
    title: 'Check this machine',
    icon: Stethoscope,
    keywords: ['doctor'],
    run: () => showSettings('machine'),
  },
]);

export function searchAgents(): PaletteEntry[] {
  const agents = all().flatMap(({ name, status }): Entry[] => [
    { id: `agents.show:${name}`, title: name, icon: Bot, run: () => showDetails(name) },
    isActive(status)
      ? { id: `agents.stop:${name}`, title: `Stop ${name}`, icon: Square, run: () => stopAgents([name]) }
      : { id: `agents.start:${name}`, title: `Start ${name}`, icon: Play, run: () => startAgents([name]) },
  ]);
  const groups = useAgents.getState().groups.map(
    (group): Entry => ({
      id: `agents.group:${group.name}`,
      title: `Start group ${group.name}`,
      icon: Layers,
      run: () => startGroup(group),
    }),
  );
  return [...agents, ...groups].map((entry) => ({ ...entry, group: 'Agents' }));
}
