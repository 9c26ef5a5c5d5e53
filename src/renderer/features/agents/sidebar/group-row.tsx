import { Ellipsis, Layers, Pencil, Play, Square, Trash2 } from 'lucide-react';
import { type AgentGroup, isActive } from '../../../../model/agents/agent.ts';
import { api } from '../../../app/api.ts';
import { useAgents } from '../../../shared/agents.ts';
import { IconButton } from '../../../ui/controls/button.tsx';
import { Menu } from '../../../ui/controls/menu.tsx';
import { toast } from '../../../ui/feedback/toast.tsx';
import { startGroup } from '../actions.ts';
import { openAgentDialog } from '../dialogs/state.ts';

export function GroupRow({ group }: { group: AgentGroup }) {
  const { name, members } = group;
  const running = useAgents(
    ({ agents }) => agents.filter((agent) => isActive(agent.status) && members.includes(agent.name)).length,
  );
  const edit = () => openAgentDialog({ kind: 'group', group });

  async function remove(): Promise<void> {
    await api.agents.groups.remove({ name });
    toast(`Removed the group ${name}`, { label: 'Undo', run: () => api.agents.groups.save(group) });
  }

  return (
    <li className="agents-row" aria-label={name}>
      <div className="agents-row-head">
        <button type="button" className="agents-row-main" title={members.join(', ')} onClick={edit}>
          <span className="row">
            <Layers className="muted" />
            <span className="truncate">{name}</span>
            <span className="small muted numeric">
              {running}/{members.length}
            </span>
          </span>
        </button>
        <Menu
          items={[
            { label: 'Edit…', icon: Pencil, run: edit },
            { label: 'Remove group', icon: Trash2, danger: true, run: remove },
          ]}
        >
          <IconButton icon={Ellipsis} label={`More for group ${name}`} data-menu />
        </Menu>
        {running < members.length && (
          <IconButton
            icon={Play}
            label={`Start group ${name}`}
            data-run="start"
            onClick={() => startGroup(group)}
          />
        )}
        {running > 0 && (
          <IconButton
            icon={Square}
            label={`Stop group ${name}`}
            data-run="stop"
            onClick={() => api.agents.groups.stop({ name })}
          />
        )}
      </div>
    </li>
  );
}
