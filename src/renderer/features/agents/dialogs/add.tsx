import { FolderOpen } from 'lucide-react';
import { plural } from '../../../../base/format.ts';
import { splitWords } from '../../../../base/words.ts';
import type { Template } from '../../../../model/agents/agent.ts';
import { api } from '../../../app/api.ts';
import { focusAgent } from '../../../app/navigation.ts';
import { Button } from '../../../ui/controls/button.tsx';
import { Segmented } from '../../../ui/controls/segmented.tsx';
import { FormDialog } from '../../../ui/dialog.tsx';
import { toast } from '../../../ui/feedback/toast.tsx';
import { Field, Input } from '../../../ui/forms/form.tsx';
import { useForm } from '../../../ui/forms/use-form.ts';
import { shell } from '../../../ui/shell.ts';
import { viewedHost } from '../../../ui/viewed-host.ts';
import { openFile } from '../actions.ts';
import { templates } from '../templates.ts';
import { closeAgentDialog } from './state.ts';

export function NewAgentDialog({ template: first = 'typescript' }: { template?: Template }) {
  const form = useForm(`new-agent:${first}`, { name: '', template: first });
  const { name, template } = form.values;
  const create = async () => openFile((await api.agents.create({ name, template })).name);
  return (
    <FormDialog
      title="New agent"
      verb="Create"
      disabled={!name.trim()}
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
    </FormDialog>
  );
}

export function ImportDialog() {
  // A git URL may hold a password.
  const form = useForm('import-agents', { source: '', name: '' }, { secret: ['source'] });
  const { source, name } = form.values;
  const browse = async () => form.set({ source: (await shell?.pickFolder('Import agents')) ?? source });

  async function run(options: { signal: AbortSignal }): Promise<void> {
    const { imported, skipped } = await api.agents.importNew(
      { source, name: name.trim() || undefined },
      options,
    );
    const [first] = imported;
    if (!first) return;
    focusAgent(first.name);
    const [one] = skipped;
    const leftOut =
      one &&
      (skipped.length > 3 ? plural(skipped.length, 'other') : skipped.map((each) => each.name).join(', '));
    const what = imported.length > 1 ? plural(imported.length, 'agent') : first.name;
    toast(one ? `Imported ${what}, and left out ${leftOut}. ${one.reason}` : `Imported ${what}`, {
      label: 'Read the code',
      run: () => openFile(first.name),
    });
  }

  return (
    <FormDialog
      title="Import agents"
      verb="Import"
      disabled={!source.trim()}
      cancellable
      form={form}
      action={run}
      onClose={closeAgentDialog}
    >
      <div className="agents-browse">
        <Field label="Folder or git URL">
          <Input className="mono" {...form.bind('source')} />
        </Field>
        {shell && !viewedHost && (
          <Button icon={FolderOpen} onClick={() => browse()}>
            Browse…
          </Button>
        )}
      </div>
      <Field
        label="Name (optional)"
        hint="For one agent, its new name. For a folder of agents, the one to take; leave it empty to take all that are new."
      >
        <Input {...form.bind('name')} />
      </Field>
      <p className="muted">The files are copied. Nothing runs until you trust it.</p>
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
