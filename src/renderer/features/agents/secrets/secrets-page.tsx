import { Plus, Trash2, X } from 'lucide-react';
import type { SecretGrant } from '../../../../model/agents/agent.ts';
import { api } from '../../../app/api.ts';
import { useAgentNames } from '../../../shared/agents.ts';
import { AgentName } from '../../../ui/agent-name.tsx';
import { Button, IconButton } from '../../../ui/controls/button.tsx';
import { Menu } from '../../../ui/controls/menu.tsx';
import { ErrorNotice, Notice } from '../../../ui/feedback/notice.tsx';
import { Field, Input, TextArea } from '../../../ui/forms/form.tsx';
import { onEnter, submitWith } from '../../../ui/forms/submit.ts';
import { useAction } from '../../../ui/forms/use-action.ts';
import { useForm } from '../../../ui/forms/use-form.ts';
import { changeSecrets, setGranted, useSecrets } from './store.ts';

export default function SecretsPage() {
  const { data, error } = useSecrets();
  const form = useForm('new-secret', { name: '', value: '' }, { secret: ['value'] });
  const { name, value } = form.values;
  const store = useAction(() =>
    form.submit(() =>
      changeSecrets(api.agents.secrets.set({ name: name.trim(), value: value.replace(/\n$/, '') })),
    ),
  );

  const lines = value.trimEnd().split('\n').length;
  return (
    <div className="stack">
      <p className="muted">
        A secret becomes an environment variable of the agents that you pick, from their next start. It is
        masked in output, messages and exports, and cannot be read back here.
      </p>
      {data?.keptIn === 'file' && (
        <Notice tone="warning">
          This machine has no key ring, so the key that encrypts your secrets is in a file that only you can
          read.
        </Notice>
      )}
      <form className="agents-secret-form" onSubmit={submitWith(store.run)}>
        <Field label="Name">
          <Input required className="mono" placeholder="OPENAI_API_KEY" {...form.bind('name')} />
        </Field>
        <Field label="Value">
          {/* A password field would turn the line breaks of a pasted key into spaces. */}
          <TextArea
            required
            className="agents-secret-value"
            rows={1}
            wrap="off"
            autoComplete="off"
            {...form.bind('value')}
            onKeyDown={onEnter((field) => field.form?.requestSubmit())}
          />
        </Field>
        <Button type="submit" variant="primary" busy={store.busy}>
          {data?.secrets.some((secret) => secret.name === name.trim()) ? 'Replace' : 'Store'}
        </Button>
      </form>
      {lines > 1 && (
        <p className="small muted">The value has {lines} lines, and is stored with its line breaks.</p>
      )}
      <ErrorNotice error={store.error ?? error} />
      <ul className="agents-list stack" aria-label="Secrets">
        {data?.secrets.map((secret) => (
          <Secret key={secret.name} secret={secret} />
        ))}
      </ul>
    </div>
  );
}

function Secret({ secret }: { secret: SecretGrant }) {
  const { name, agents } = secret;
  const others = useAgentNames().filter((agent) => !agents.includes(agent));
  const remove = () => changeSecrets(api.agents.secrets.remove({ name }));
  return (
    <li className="card agents-secret" aria-label={name}>
      <div className="row">
        <code className="grow truncate">{name}</code>
        {secret.placeholder && <span className="small muted">A stand-in for a key, so not masked</span>}
        <Menu items={others.map((agent) => ({ label: agent, run: () => setGranted(secret, agent, true) }))}>
          <Button small icon={Plus} disabled={others.length === 0}>
            Give to
          </Button>
        </Menu>
        <Menu items={[{ label: 'Delete for good', danger: true, run: remove }]}>
          <IconButton small icon={Trash2} label={`Delete ${name}`} />
        </Menu>
      </div>
      <div className="row wrap small">
        {agents.length === 0 && <span className="muted">No agent gets it.</span>}
        {agents.map((agent) => (
          <span key={agent} className="agents-chip">
            <AgentName name={agent} />
            <IconButton
              small
              icon={X}
              label={`Take ${name} from ${agent}`}
              onClick={() => setGranted(secret, agent, false)}
            />
          </span>
        ))}
      </div>
    </li>
  );
}
