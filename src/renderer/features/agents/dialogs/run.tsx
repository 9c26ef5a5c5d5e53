import { FileCode } from 'lucide-react';
import { useState } from 'react';
import { plural } from '../../../../base/format.ts';
import { api } from '../../../app/api.ts';
import { listedAgent } from '../../../shared/agents.ts';
import { AgentName } from '../../../ui/agent-name.tsx';
import { Button } from '../../../ui/controls/button.tsx';
import { FormDialog } from '../../../ui/dialog.tsx';
import { Notice } from '../../../ui/feedback/notice.tsx';
import { Field, Input } from '../../../ui/forms/form.tsx';
import { useForm } from '../../../ui/forms/use-form.ts';
import { openFile } from '../actions.ts';
import { closeAgentDialog } from './state.ts';

export function TrustDialog({ names, proceed }: { names: string[]; proceed(): unknown }) {
  const [agents] = useState(() =>
    [...new Set(names.map((name) => listedAgent(name)?.agent))].flatMap((name) => listedAgent(name) ?? []),
  );

  async function trust(): Promise<void> {
    for (const { name } of agents) await api.agents.trust({ name });
    proceed();
  }

  function read(name: string): void {
    closeAgentDialog();
    openFile(name);
  }

  return (
    <FormDialog
      title={`Trust ${agents.length === 1 ? agents[0]?.name : plural(agents.length, 'agent')}?`}
      verb="Trust and start"
      action={trust}
      onClose={closeAgentDialog}
    >
      <Notice tone="warning">
        An agent runs with all your rights: it can read and change your files, use the network and install
        packages.
      </Notice>
      {agents.map(({ name, untrusted }) => (
        <div key={name} className="row">
          <div className="grow">
            <AgentName name={name} />
            <p className="small muted agents-command">From {untrusted}</p>
          </div>
          <Button small icon={FileCode} onClick={() => read(name)}>
            Read the code
          </Button>
        </div>
      ))}
    </FormDialog>
  );
}

export function InterpreterDialog({ name }: { name: string }) {
  const form = useForm(`interpreter:${name}`, { python: '' });
  const { python } = form.values;

  async function choose(): Promise<void> {
    await api.agents.config.update(
      python.trim() ? { name, set: { python: python.trim() } } : { name, set: {}, unset: ['python'] },
    );
    await api.agents.start({ names: [name] });
  }

  return (
    <FormDialog
      title={`Python for ${name}`}
      verb="Save and start"
      form={form}
      action={choose}
      onClose={closeAgentDialog}
    >
      <Field
        label="Interpreter"
        hint="The path of a Python program. Leave it empty to use the first one on your PATH."
      >
        <Input className="mono" placeholder="/usr/local/bin/python3" {...form.bind('python')} />
      </Field>
    </FormDialog>
  );
}
