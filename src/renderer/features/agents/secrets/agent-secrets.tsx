import type { AgentInfo } from '../../../../model/agents/agent.ts';
import { showSettings } from '../../../app/layout.ts';
import { Button } from '../../../ui/controls/button.tsx';
import { ErrorNotice } from '../../../ui/feedback/notice.tsx';
import { attempt } from '../../../ui/feedback/toast.tsx';
import { Checkbox } from '../../../ui/forms/form.tsx';
import { Section } from '../../../ui/section.tsx';
import { setGranted, useSecrets } from './store.ts';

export function AgentSecrets({ agent: { agent } }: { agent: AgentInfo }) {
  const { data, error } = useSecrets();
  if (!data) return <ErrorNotice banner error={error} />;
  const { secrets } = data;
  const manage = (
    <Button small variant="ghost" onClick={() => showSettings('secrets')}>
      Manage…
    </Button>
  );
  return (
    <Section title="Secrets" actions={manage}>
      {secrets.map((secret) => (
        <Checkbox
          key={secret.name}
          label={<code>{secret.name}</code>}
          checked={secret.agents.includes(agent)}
          onChange={(granted) => void attempt(() => setGranted(secret, agent, granted))}
        />
      ))}
      <p className="small muted">
        {secrets.length > 0 ? 'Those ticked are in its environment from its next start.' : 'None stored yet.'}
      </p>
    </Section>
  );
}
