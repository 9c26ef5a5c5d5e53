import { useState } from 'react';
import { api } from '../../../app/api.ts';
import { useQuery } from '../../../app/use-query.ts';
import { FormDialog } from '../../../ui/dialog.tsx';
import { ErrorNotice } from '../../../ui/feedback/notice.tsx';
import { Field, Input } from '../../../ui/forms/form.tsx';
import { restartAgent, startAgents } from '../actions.ts';
import { EntrySelect } from '../entry-select.tsx';
import { changeSecrets, useSecrets } from '../secrets/store.ts';
import { closeAgentDialog } from './state.ts';

export function EntryDialog({ name }: { name: string }) {
  const {
    data: entries = [],
    error,
    loading,
  } = useQuery((options) => api.agents.entries({ name }, options), [name]);
  const [picked, setPicked] = useState<string>();
  const entry = picked ?? entries[0]?.entry;

  async function choose(): Promise<void> {
    await api.agents.config.change({ name, entry });
    await startAgents([name]);
  }

  return (
    <FormDialog
      title={`What starts ${name}?`}
      verb="Save and start"
      disabled={!entry}
      action={choose}
      onClose={closeAgentDialog}
    >
      <ErrorNotice error={error} />
      {entry ? (
        <EntrySelect entries={entries} value={entry} onChange={setPicked} />
      ) : (
        !loading &&
        !error && (
          <p className="muted">No program was found in its folder. Name an "entry" in its agent.json.</p>
        )
      )}
    </FormDialog>
  );
}

/** Gives an agent the variable that it lacks, from a stored secret or from a new one. */
export function GrantDialog({ name, variable }: { name: string; variable: string }) {
  const { data, error } = useSecrets();
  const [value, setValue] = useState('');
  const isStored = data?.secrets.some((secret) => secret.name === variable);

  async function grant(): Promise<void> {
    if (!isStored) await api.agents.secrets.set({ name: variable, value: value.trim() });
    await changeSecrets(api.agents.secrets.give({ name: variable, agents: [name] }));
    await restartAgent(name);
  }

  return (
    <FormDialog
      title={`Grant ${variable} to ${name}`}
      verb="Grant and start"
      disabled={!data || (!isStored && !value.trim())}
      action={grant}
      onClose={closeAgentDialog}
    >
      <ErrorNotice error={error} />
      {isStored ? (
        <p>
          You have stored a secret of this name. {name} gets it as an environment variable, and can use it as
          it likes.
        </p>
      ) : (
        <Field
          label="Value"
          hint="It is stored encrypted, given only to this agent, and masked in all output."
        >
          <Input type="password" autoComplete="off" value={value} onChange={setValue} />
        </Field>
      )}
    </FormDialog>
  );
}
