import {
  Copy,
  CopyPlus,
  Ellipsis,
  FileCode,
  GitMerge,
  RotateCw,
  SlidersHorizontal,
  SquareTerminal,
  Trash2,
} from 'lucide-react';
import { type AgentInfo, instanceLabel } from '../../../../model/agents/agent.ts';
import { services } from '../../../app/services.ts';
import { IconButton } from '../../../ui/controls/button.tsx';
import { Menu } from '../../../ui/controls/menu.tsx';
import { copyText } from '../../../ui/transfer.ts';
import { openFile, restartAgent, showDetails, showTerminal } from '../actions.ts';
import { openAgentDialog } from '../dialogs/state.ts';

export function AgentMenu({ agent }: { agent: AgentInfo }) {
  const { name } = agent;
  return (
    <Menu
      items={[
        agent.run && { label: 'Restart', icon: RotateCw, run: () => restartAgent(name) },
        { label: 'Show terminal', icon: SquareTerminal, run: () => showTerminal(name) },
        { label: 'Edit files', icon: FileCode, run: () => openFile(name) },
        { label: 'Arguments and environment', icon: SlidersHorizontal, run: () => showDetails(name) },
        'separator',
        { label: 'Add instances…', icon: CopyPlus, run: () => openAgentDialog({ kind: 'instances', name }) },
        {
          label: 'Edit or merge…',
          icon: GitMerge,
          run: () => services.mergeAgent(agent.agent),
        },
        { label: 'Copy folder path', icon: Copy, run: () => copyText(agent.root ?? agent.folder) },
        'separator',
        {
          label: instanceLabel(agent) ? 'Remove instance…' : 'Move to trash…',
          icon: Trash2,
          danger: true,
          run: () => openAgentDialog({ kind: 'remove', name }),
        },
      ]}
    >
      <IconButton icon={Ellipsis} label={`More for ${name}`} data-menu />
    </Menu>
  );
}
