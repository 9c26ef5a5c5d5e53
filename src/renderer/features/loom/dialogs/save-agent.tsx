import { useState } from 'react';
import type { CantripSpec } from '../../../../model/engine/cantrip.ts';
import { api } from '../../../app/api.ts';
import { select } from '../../../app/navigation.ts';
import { FormDialog } from '../../../ui/dialog.tsx';
import { Field, Input } from '../../../ui/form.tsx';
import { toast } from '../../../ui/toast.tsx';
import { closeDialog } from '../store.ts';

export function SaveAgentDialog({ spec }: { spec: CantripSpec }) {
  const [name, setName] = useState('');
  async function save(): Promise<void> {
    const agent = await api.loom.saveAgent({ name, spec });
    select({ kind: 'agent', agent });
    toast(`Saved ${agent}.`, { label: 'Start', run: () => api.agents.start({ names: [agent] }) });
  }
  return (
    <FormDialog
      title="Save as an agent"
      verb="Save"
      disabled={!name.trim()}
      action={save}
      onClose={closeDialog}
    >
      <p>
        The agent has this model, system prompt, medium, gates and wards. It answers each{' '}
        <code>{'{"ask": "…"}'}</code> on the relay.
      </p>
      <Field label="Name" hint={`It goes in agents/agent_${name.trim() || 'Name'}.`}>
        <Input value={name} onChange={setName} />
      </Field>
    </FormDialog>
  );
}
