import { ArrowDown, ArrowUp } from 'lucide-react';
import { useState } from 'react';
import { ConclaveError } from '../../../../base/errors.ts';
import { type AgentGroup, isActive } from '../../../../model/agents/agent.ts';
import { api } from '../../../app/api.ts';
import { useAgents } from '../../../shared/agents.ts';
import { AgentName } from '../../../ui/agent-name.tsx';
import { Button, IconButton } from '../../../ui/controls/button.tsx';
import { FormDialog } from '../../../ui/dialog.tsx';
import { Checkbox, Field, Input } from '../../../ui/forms/form.tsx';
import { useForm } from '../../../ui/forms/use-form.ts';
import { closeAgentDialog } from './state.ts';

/** A new group begins as the agents that are running. */
export function GroupDialog({ group }: { group?: AgentGroup }) {
  const { agents, groups } = useAgents();
  const known = agents.map((agent) => agent.name);
  const [running] = useState(() =>
    agents.filter(({ status }) => isActive(status)).map((agent) => agent.name),
  );
  const stored = group && (groups.find((each) => each.name === group.name) ?? group);
  const form = useForm(`group:${group?.name ?? ''}`, {
    name: stored?.name ?? '',
    ordered: !stored?.together,
    members: stored?.members ?? running,
  });
  const { name, ordered, members } = form.values;
  const setMembers = (chosen: string[]) => form.set({ members: chosen });
  const others = known.filter((other) => !members.includes(other));
  const move = (from: number, to: number) =>
    setMembers(members.toSpliced(from, 1).toSpliced(to, 0, ...members.slice(from, from + 1)));

  function save(): Promise<void> {
    if (!group && groups.some((other) => other.name === name.trim())) {
      throw new ConclaveError('name_taken', `There is already a group named ${name}.`, {
        hint: 'Choose another name.',
      });
    }
    return api.agents.groups.save({ name, members, together: !ordered || undefined, replaces: group?.name });
  }

  return (
    <FormDialog
      title={group ? `Edit ${group.name}` : 'New group'}
      verb="Save"
      disabled={!name.trim() || members.length === 0}
      form={form}
      action={save}
      onClose={closeAgentDialog}
    >
      <Field label="Name">
        <Input maxLength={60} {...form.bind('name')} />
      </Field>
      <Checkbox
        label="Start in order"
        hint="Each agent connects before the next one starts, and they stop in reverse."
        checked={ordered}
        onChange={form.bind('ordered').onChange}
      />
      <div className="row">
        <h3 className="grow small">Agents</h3>
        <Button
          small
          variant="ghost"
          onClick={() => setMembers(others.length > 0 ? [...members, ...others] : [])}
        >
          {others.length > 0 ? 'Select all' : 'Select none'}
        </Button>
      </div>
      <ul className="agents-list agents-members card">
        {[...members, ...others].map((member, at) => (
          <li key={member} className="row">
            <Checkbox
              label={<AgentName name={member} />}
              checked={at < members.length}
              onChange={(on) => setMembers(on ? [...members, member] : members.toSpliced(at, 1))}
            />
            <span className="grow small muted">{!known.includes(member) && 'no longer there'}</span>
            {ordered && at < members.length && (
              <>
                <span className="small muted numeric">{at + 1}</span>
                <IconButton
                  small
                  icon={ArrowUp}
                  label={`Start ${member} earlier`}
                  disabled={at === 0}
                  onClick={() => move(at, at - 1)}
                />
                <IconButton
                  small
                  icon={ArrowDown}
                  label={`Start ${member} later`}
                  disabled={at === members.length - 1}
                  onClick={() => move(at, at + 1)}
                />
              </>
            )}
          </li>
        ))}
      </ul>
    </FormDialog>
  );
}
