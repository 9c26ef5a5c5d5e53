import { api } from '../../../app/api.ts';
import { listedAgent } from '../../../shared/agents.ts';
import { FormDialog } from '../../../ui/dialog.tsx';
import { Field, Input } from '../../../ui/forms/form.tsx';
import { keepEdits, unsentEdits } from '../../../ui/forms/unsent.ts';
import { useForm } from '../../../ui/forms/use-form.ts';
import { openFile } from '../actions.ts';
import { fileFormKey, pickFile, useOpenFiles } from '../files/store.ts';
import { closeAgentDialog } from './state.ts';

const tidyPath = (typed: string) => typed.trim().replaceAll('\\', '/').replace(/^\.\//, '');

function editsKeyOf(name: string, path: string): string {
  const agent = listedAgent(name);
  return agent ? fileFormKey(agent, path) : path;
}

export function NewFileDialog({ name, folder = '' }: { name: string; folder?: string }) {
  const form = useForm(`new-file:${name}/${folder}`, { path: folder });
  const path = tidyPath(form.values.path);
  const isFolder = path.endsWith('/');

  async function create(): Promise<void> {
    if (isFolder) await api.agents.files.makeFolder({ name, path });
    else await api.agents.files.write({ name, path, text: path.endsWith('.json') ? '{}\n' : '' });
    openFile(name, path);
  }

  return (
    <FormDialog
      title={`New ${isFolder && form.dirty ? 'folder' : 'file'} in ${name}`}
      verb="Create"
      disabled={!path || !form.dirty}
      form={form}
      action={create}
      onClose={closeAgentDialog}
    >
      <Field label="Path" hint="Such as agent.ts or lib/prices.py. End it with / to make a folder.">
        <Input className="mono" {...form.bind('path')} />
      </Field>
    </FormDialog>
  );
}

interface FileDialogProps {
  name: string;
  path: string;
}

export function RenameFileDialog({ name, path }: FileDialogProps) {
  const form = useForm(`rename-file:${name}/${path}`, { to: path });
  const to = tidyPath(form.values.to);

  async function rename(): Promise<void> {
    const renamed = await api.agents.files.rename({ name, path, to });
    keepEdits(editsKeyOf(name, renamed.path), unsentEdits(editsKeyOf(name, path)));
    keepEdits(editsKeyOf(name, path), {});
    pickFile(name, renamed.path);
  }

  return (
    <FormDialog
      title={`Rename ${path}`}
      verb="Rename"
      disabled={!to || to === path}
      form={form}
      action={rename}
      onClose={closeAgentDialog}
    >
      <Field
        label="New path"
        hint="A path that ends with / moves it into that folder. Imports of it are not changed."
      >
        <Input className="mono" {...form.bind('to')} />
      </Field>
    </FormDialog>
  );
}

export function DeleteFileDialog({ name, path }: FileDialogProps) {
  const key = editsKeyOf(name, path);

  async function remove(): Promise<void> {
    await api.agents.files.remove({ name, path });
    keepEdits(key, {});
    useOpenFiles.setState({ [name]: undefined });
  }

  return (
    <FormDialog danger title={`Delete ${path}?`} verb="Delete" action={remove} onClose={closeAgentDialog}>
      <p>
        It is deleted from {name}'s folder for good{'text' in unsentEdits(key) && ', with your unsaved edits'}
        .
      </p>
    </FormDialog>
  );
}
