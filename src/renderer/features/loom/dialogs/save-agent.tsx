import type { CantripSpec } from '../../../../model/engine/cantrip.ts';
import { api } from '../../../app/api.ts';
import { select } from '../../../app/navigation.ts';
import { FormDialog } from '../../../ui/dialog.tsx';
import { toast } from '../../../ui/feedback/toast.tsx';
import { Field, Input } from '../../../ui/forms/form.tsx';
import { useForm } from '../../../ui/forms/use-form.ts';

interface SaveAgentProps {
  spec: CantripSpec;
  onClose(): void;
  /** Closes the dialog that this one was opened over, if any. */
  onSaved?(): void;
}

export function SaveAgentDialog({ spec, onClose, onSaved }: SaveAgentProps) {
  const form = useForm('save-cast', { name: '' });
  const { name } = form.values;
  async function save({ signal }: { signal: AbortSignal }): Promise<void> {
    const agent = await api.loom.saveAgent({ name, spec });
    if (!signal.aborted) onSaved?.();
    select({ kind: 'agent', agent });
    toast(`Saved ${agent}.`, { label: 'Start', run: () => api.agents.start({ names: [agent] }) });
  }
  return (
    <FormDialog
      title="Save as an agent"
      verb="Save"
      disabled={!name.trim()}
      form={form}
      action={save}
      onClose={onClose}
    >
      <p>
        The agent has this model, system prompt, tools and limits. It answers each{' '}
        <code>{'{"ask": "…"}'}</code> on the relay.
      </p>
      <Field label="Name" hint={`It goes in agents/agent_${name.trim() || 'Name'}.`}>
        <Input {...form.bind('name')} />
      </Field>
    </FormDialog>
  );
}
