import { splitWords } from '../../../../base/words.ts';
import type { Template } from '../../../../model/agents/agent.ts';
import { api } from '../../../app/api.ts';
import { Segmented } from '../../../ui/controls/segmented.tsx';
import { FormDialog } from '../../../ui/dialog.tsx';
import { Field, Input } from '../../../ui/forms/form.tsx';
import { useForm } from '../../../ui/forms/use-form.ts';
import { openFile } from '../actions.ts';
import { templates } from '../templates.ts';
import { closeAgentDialog } from './state.ts';

export function NewAgentDialog({ template: first = 'typescript' }: { template?: Template }) {
  const form = useForm(`new-agent:${first}`, { name: '', template: first, url: '' });
  const { name, template } = form.values;
  const url = template === 'a2a' ? form.values.url.trim() : undefined;
  const create = async () => openFile((await api.agents.create({ name, template, url })).name);
  return (
    <FormDialog
      title="New agent"
      verb="Create"
      disabled={!name.trim() || url === ''}
      form={form}
      action={create}
      onClose={closeAgentDialog}
    >
      <Field label="Name" hint={`Its folder will be agents/agent_${name.trim() || 'Name'}.`}>
        <Input {...form.bind('name')} />
      </Field>
      <div className="field">
        <span className="field-label">Template</span>
        <div>
          <Segmented label="Template" options={templates} {...form.bind('template')} />
        </div>
        <span className="small muted">{templates.find(({ value }) => value === template)?.about}</span>
      </div>
      {template === 'a2a' && (
        <Field label="Its address" hint="If it needs a token, grant the new agent the secret A2A_TOKEN.">
          <Input className="mono" type="url" placeholder="https://" {...form.bind('url')} />
        </Field>
      )}
    </FormDialog>
  );
}

export function InstancesDialog({ name }: { name: string }) {
  const form = useForm(`add-instances:${name}`, { count: '1', args: '' });
  const { count, args } = form.values;
  const add = () =>
    api.agents.addInstances({ name, count: Number(count), args: args.trim() ? splitWords(args) : undefined });
  return (
    <FormDialog
      title={`Add instances of ${name}`}
      verb="Add"
      form={form}
      action={add}
      onClose={closeAgentDialog}
    >
      <p className="muted">
        Each has its own process, name, arguments and log. They share the agent's folder.
      </p>
      <Field label="How many">
        <Input type="number" required min={1} max={200} {...form.bind('count')} />
      </Field>
      <Field label="Arguments (optional)" hint="In place of the agent's own.">
        <Input className="mono" {...form.bind('args')} />
      </Field>
    </FormDialog>
  );
}
