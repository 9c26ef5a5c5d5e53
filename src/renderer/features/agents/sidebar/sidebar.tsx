import { CirclePlay, FilePlus2, FolderInput, Layers, Plus, Trash2 } from 'lucide-react';
import { type KeyboardEvent, useState } from 'react';
import { plural } from '../../../../base/format.ts';
import { statusWord } from '../../../../model/agents/status-text.ts';
import { runCommand } from '../../../app/commands.ts';
import { useAgents } from '../../../shared/agents.ts';
import { Button, IconButton } from '../../../ui/controls/button.tsx';
import { Menu } from '../../../ui/controls/menu.tsx';
import { Notice, TextWithCode } from '../../../ui/feedback/notice.tsx';
import { SearchInput } from '../../../ui/forms/form.tsx';
import { openAgentDialog } from '../dialogs/state.ts';
import { AgentRow } from './agent-row.tsx';
import { GroupRow } from './group-row.tsx';

/** A list this short is read at a glance, and needs no filter. */
const fewAgents = 12;

export function Sidebar() {
  const { agents, groups, notices, loaded } = useAgents();
  const [filter, setFilter] = useState('');
  const needle = filter.trim().toLowerCase();
  const shown = agents.filter((agent) =>
    `${agent.name} ${statusWord(agent)} ${agent.kind ?? ''}`.toLowerCase().includes(needle),
  );
  return (
    <>
      <div className="agents-heading row">
        <h2 className="eyebrow grow">Agents</h2>
        <Menu
          items={[
            { label: 'New agent…', icon: FilePlus2, run: () => openAgentDialog({ kind: 'new' }) },
            { label: 'Import…', icon: FolderInput, run: () => openAgentDialog({ kind: 'import' }) },
            {
              label: 'New group…',
              icon: Layers,
              disabled: agents.length === 0,
              run: () => openAgentDialog({ kind: 'group' }),
            },
            'separator',
            { label: 'Trash…', icon: Trash2, run: () => openAgentDialog({ kind: 'trash' }) },
          ]}
        >
          <IconButton icon={Plus} label="Add" />
        </Menu>
      </div>
      {(agents.length > fewAgents || filter) && (
        <div className="agents-filter row">
          <SearchInput label="Filter agents" value={filter} onChange={setFilter} />
        </div>
      )}
      <div className="agents-lists scroll">
        {notices.map(({ subject, level, message, hint }) => (
          <Notice key={subject} tone={level === 'error' ? 'danger' : 'warning'}>
            <p className="small">{message}</p>
            <p className="small muted">{hint && <TextWithCode text={hint} />}</p>
          </Notice>
        ))}
        {groups.length > 0 && (
          <ul className="agents-list agents-groups" aria-label="Groups" onKeyDown={moveFocus}>
            {groups.map((group) => (
              <GroupRow key={group.name} group={group} />
            ))}
          </ul>
        )}
        <ul className="agents-list" aria-label="Agents" onKeyDown={moveFocus}>
          {shown.map((agent) => (
            <AgentRow key={agent.name} agent={agent} />
          ))}
        </ul>
        {shown.length < agents.length && (
          <p className="agents-aside small muted">
            {plural(agents.length - shown.length, 'agent')} hidden.{' '}
            <button type="button" className="link" onClick={() => setFilter('')}>
              Clear
            </button>
          </p>
        )}
        {loaded && agents.length === 0 && (
          <div className="agents-aside stack">
            <p className="muted">
              No agents yet. Each is a folder named <code>agents/agent_*</code>.
            </p>
            <Button icon={CirclePlay} onClick={() => runCommand('agents.demo')}>
              Run the demo
            </Button>
            <Button icon={FilePlus2} onClick={() => openAgentDialog({ kind: 'new' })}>
              New agent…
            </Button>
            <Button icon={FolderInput} onClick={() => openAgentDialog({ kind: 'import' })}>
              Import…
            </Button>
          </div>
        )}
      </div>
    </>
  );
}

function moveFocus(event: KeyboardEvent<HTMLElement>): void {
  const rows = [...event.currentTarget.children];
  const at = rows.findIndex((row) => row.contains(event.target as Node));
  const to = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: rows.length - 1 }[event.key];
  // A row's menu is in a portal: its keys bubble here, from outside every row.
  if (at === -1 || to === undefined || event.defaultPrevented) return;
  event.preventDefault();
  rows[to]?.querySelector<HTMLElement>('.agents-row-main')?.focus();
}
