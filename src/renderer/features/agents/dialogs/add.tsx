import { FolderOpen } from 'lucide-react';
import { useState } from 'react';
import { plural } from '../../../../base/format.ts';
import { splitWords } from '../../../../base/words.ts';
import type { Template } from '../../../../model/agents/agent.ts';
import { api } from '../../../app/api.ts';
import { focusAgent } from '../../../app/navigation.ts';
import { Button } from '../../../ui/button.tsx';
import { FormDialog } from '../../../ui/dialog.tsx';
import { Field, Input } from '../../../ui/form.tsx';
import { Segmented } from '../../../ui/segmented.tsx';
import { shell } from '../../../ui/shell.ts';
import { toast } from '../../../ui/toast.tsx';
import { viewedHost } from '../../../ui/viewed-host.ts';
import { openFile } from '../actions.ts';
import { templates } from '../templates.ts';
import { closeDialog } from './state.ts';

export function NewAgentDialog({ template: first = 'typescript' }: { template?: Template }) {
  const [name, setName] = useState('');
  const [template, setTemplate] = useState(first);
  const create = async () => openFile((await api.agents.create({ name, template })).name);
  return (
    <FormDialog title="New agent" verb="Create" disabled={!name.trim()} action={create} onClose={closeDialog}>
      <Field label="Name" hint={`Its folder will be agents/agent_${name.trim() || 'Name'}.`}>
        <Input value={name} onChange={setName} />
      </Field>
      <div className="field">
        <span className="field-label">Template</span>
        <div>
          <Segmented label="Template" value={template} options={templates} onChange={setTemplate} />
        </div>
        <span className="small muted">{templates.find(({ value }) => value === template)?.about}</span>
      </div>
    </FormDialog>
  );
}

export function ImportDialog() {
  const [source, setSource] = useState('');
  const [name, setName] = useState('');
  const browse = async () => setSource((await shell?.pickFolder('Import agents')) ?? source);

  async function run(): Promise<void> {
    const { imported, skipped } = await api.agents.importNew({ source, name: name.trim() || undefined });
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
      action={run}
      onClose={closeDialog}
    >
      <div className="agents-browse">
        <Field label="Folder or git URL">
          <Input className="mono" value={source} onChange={setSource} />
        </Field>
        {shell && !viewedHost && (
          <Button icon={FolderOpen} onClick={() => void browse()}>
            Browse…
          </Button>
        )}
      </div>
      <Field
        label="Name (optional)"
        hint="For one agent, its new name. For a folder of agents, the one to take; leave it empty to take all that are new."
      >
        <Input value={name} onChange={setName} />
      </Field>
      <p className="muted">The files are copied. Nothing runs until you trust it.</p>
    </FormDialog>
  );
}

export function InstancesDialog({ name }: { name: string }) {
  const [count, setCount] = useState('1');
  const [args, setArgs] = useState('');
  const add = () =>
    api.agents.addInstances({ name, count: Number(count), args: args.trim() ? splitWords(args) : undefined });
  return (
    <FormDialog title={`Add instances of ${name}`} verb="Add" action={add} onClose={closeDialog}>
      <p className="muted">
        Each has its own process, name, arguments and log. They share the agent's folder.
      </p>
      <Field label="How many">
        <Input type="number" required min={1} max={200} value={count} onChange={setCount} />
      </Field>
      <Field label="Arguments (optional)" hint="In place of the agent's own.">
        <Input className="mono" value={args} onChange={setArgs} />
      </Field>
    </FormDialog>
  );
}

export function NewFileDialog({ name }: { name: string }) {
  const [typed, setTyped] = useState('');
  const path = typed.trim().replaceAll('\\', '/').replace(/^\.\//, '');

  async function create(): Promise<void> {
    await api.agents.files.write({ name, path, text: path.endsWith('.json') ? '{}\n' : '' });
    openFile(name, path);
  }

  return (
    <FormDialog
      title={`New file in ${name}`}
      verb="Create"
      disabled={!path}
      action={create}
      onClose={closeDialog}
    >
      <Field label="Path" hint="Such as agent.ts, requirements.txt or lib/prices.py.">
        <Input className="mono" value={typed} onChange={setTyped} />
      </Field>
    </FormDialog>
  );
}
