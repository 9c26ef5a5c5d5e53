import { Trash2, Undo2 } from 'lucide-react';
import { useState } from 'react';
import { formatDate, plural } from '../../../../base/format.ts';
import { instanceLabel } from '../../../../model/agents/agent.ts';
import { removalEffects } from '../../../../model/agents/edits.ts';
import { api } from '../../../app/api.ts';
import { select, useNavigation } from '../../../app/navigation.ts';
import { useStoredValue } from '../../../app/use-query.ts';
import { listedAgent, useAgents } from '../../../shared/agents.ts';
import { AgentName } from '../../../ui/agent-name.tsx';
import { Button } from '../../../ui/controls/button.tsx';
import { Menu } from '../../../ui/controls/menu.tsx';
import { Dialog, FormDialog } from '../../../ui/dialog.tsx';
import { EmptyState, ErrorNotice, Notice } from '../../../ui/feedback/notice.tsx';
import { toast } from '../../../ui/feedback/toast.tsx';
import { useAction } from '../../../ui/forms/use-action.ts';
import { useOpenFiles } from '../files/store.ts';
import { closeAgentDialog } from './state.ts';

export function RemoveDialog({ name }: { name: string }) {
  const [agent] = useState(() => listedAgent(name));
  const snapshot = useAgents();
  if (!agent) return null;
  const { removed, stopped, groups } = removalEffects(agent, snapshot);
  const isInstance = instanceLabel(agent) !== undefined;

  async function remove(): Promise<void> {
    const trashed = await api.agents.remove({ name });
    const { selection, agent: current } = useNavigation.getState();
    if (selection && 'agent' in selection && removed.some((each) => each === selection.agent))
      select(undefined);
    if (current && removed.includes(current)) useNavigation.setState({ agent: undefined });
    useOpenFiles.setState(({ [name]: _, ...others }) => others, true);
    if (trashed)
      toast(`${name} is in the trash`, { label: 'Undo', run: () => api.agents.trash.restore(trashed) });
  }

  return (
    <FormDialog
      danger
      title={`Remove ${name}?`}
      verb={isInstance ? 'Remove' : 'Move to trash'}
      action={remove}
      onClose={closeAgentDialog}
    >
      <p>
        {isInstance
          ? `Only this instance's entry in agent.json goes. ${agent.agent} and its files stay.`
          : "Its folder goes to the workspace's trash with its files and logs, and can be restored. It loses its secrets; its messages and threads stay."}
      </p>
      {agent.linked && !isInstance && (
        <p className="agents-command">
          The project that it links to stays as it is, at <code>{agent.root}</code>.
        </p>
      )}
      {removed.length > 1 && <p>All {removed.length} of its instances go with it.</p>}
      {stopped.length + groups.length > 0 && (
        <Notice tone="warning">
          {stopped.length > 0 &&
            `This stops ${stopped.length > 4 ? plural(stopped.length, 'running instance') : stopped.join(', ')}. `}
          {groups.length > 0 &&
            `The ${groups.length > 1 ? 'groups' : 'group'} ${groups.join(', ')} cannot start until you edit ${groups.length > 1 ? 'them' : 'it'} or bring ${name} back.`}
        </Notice>
      )}
      {!isInstance && <p className="mono muted agents-command">{agent.folder}</p>}
    </FormDialog>
  );
}

export function TrashDialog() {
  const { data, error, reload } = useStoredValue((options) => api.agents.trash.list(undefined, options), []);
  const change = useAction((call: () => Promise<unknown>) => call().finally(reload));
  const count = data?.length ?? 0;
  const empty = {
    label: `Delete ${plural(count, 'folder')} for good`,
    danger: true,
    run: () => change.run(() => api.agents.trash.empty()),
  };
  const footer = count > 0 && (
    <Menu items={[empty]}>
      <Button variant="danger">Empty trash…</Button>
    </Menu>
  );
  return (
    <Dialog title="Trash" footer={footer} onClose={closeAgentDialog}>
      <ErrorNotice error={change.error ?? error} />
      {data?.length === 0 && (
        <EmptyState icon={Trash2} title="The trash is empty">
          Removed agents wait here until you delete them.
        </EmptyState>
      )}
      {data?.map(({ id, agent, removedAt }) => (
        <div key={id} className="row">
          <AgentName name={agent} />
          <span className="grow small muted">{formatDate(removedAt)}</span>
          <Button
            small
            icon={Undo2}
            aria-label={`Restore ${agent}`}
            onClick={() => change.run(() => api.agents.trash.restore({ id }))}
          >
            Restore
          </Button>
        </div>
      ))}
    </Dialog>
  );
}
