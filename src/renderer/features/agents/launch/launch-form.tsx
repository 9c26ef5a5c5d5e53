import { joinWords } from '../../../../base/words.ts';
import { type AgentInfo, instanceLabel } from '../../../../model/agents/agent.ts';
import type { AgentConfig, RestartPolicy } from '../../../../model/agents/config.ts';
import { api } from '../../../app/api.ts';
import { useQuery, useStoredValue } from '../../../app/use-query.ts';
import { Button } from '../../../ui/controls/button.tsx';
import { ErrorNotice } from '../../../ui/feedback/notice.tsx';
import { ChangedElsewhere } from '../../../ui/forms/changed-elsewhere.tsx';
import { Checkbox, Field, Input, Select, TextArea } from '../../../ui/forms/form.tsx';
import { submitWith } from '../../../ui/forms/submit.ts';
import { useAction } from '../../../ui/forms/use-action.ts';
import { useForm } from '../../../ui/forms/use-form.ts';
import { Section } from '../../../ui/section.tsx';
import { EntrySelect } from '../entry-select.tsx';
import { configChangeOf, launchFieldsOf, mergeVariables } from './launch-fields.ts';

const policies: { value: RestartPolicy['when']; label: string }[] = [
  { value: 'never', label: 'Never' },
  { value: 'on_failure', label: 'After a crash' },
  { value: 'always', label: 'Whenever it ends' },
];

/** `agent.json` as a form. For an instance, the arguments and the environment are its own. */
export function LaunchSettings({ agent }: { agent: AgentInfo }) {
  const { name } = agent;
  const { data: config, reload } = useStoredValue(
    (options) => api.agents.config.get({ name }, options),
    [name],
  );
  // The summary above says what is wrong with a file that cannot be read.
  return config && <LaunchForm agent={agent} config={config} reload={reload} />;
}

interface LaunchFormProps {
  agent: AgentInfo;
  config: AgentConfig;
  reload(): Promise<void>;
}

function LaunchForm({ agent, config, reload }: LaunchFormProps) {
  const { name, run } = agent;
  const label = instanceLabel(agent);
  const hasEntry = agent.kind === 'project' || Boolean(config.entry ?? config.serve);
  const { data: entries } = useQuery(
    async (options) => (hasEntry ? api.agents.entries({ name }, options) : undefined),
    [name, hasEntry],
  );
  const stored = launchFieldsOf(config, label);
  const form = useForm(`launch:${name}:${agent.replacedAt ?? ''}`, stored, {
    merge: { env: mergeVariables },
    reread: async () => launchFieldsOf(await api.agents.config.get({ name }), label),
  });
  const { values, changes } = form;
  const save = useAction(() =>
    form.submit(() => api.agents.config.change({ name, ...configChangeOf(stored, changes) }).finally(reload)),
  );

  const instances = Object.keys(config.instances).length + 1;
  const shared = instances > 1 && `For all ${instances} instances of ${agent.agent}.`;
  return (
    <Section title="Launch">
      <form className="stack" onSubmit={submitWith(() => form.dirty && save.run())}>
        {config.command && <p className="mono muted agents-command">{joinWords(config.command)}</p>}
        {entries && (
          <EntrySelect
            entries={entries}
            value={values.entry || agent.entry}
            onChange={form.bind('entry').onChange}
          />
        )}
        <Field label="Arguments">
          <Input className="mono" placeholder="--flag value" {...form.bind('args')} />
        </Field>
        <Field
          label="Environment"
          hint={`As in a .env file, but comments are not kept.${label ? ` On top of ${agent.agent}'s own.` : ''}`}
        >
          <TextArea className="mono" rows={2} placeholder="NAME=value" {...form.bind('env')} />
        </Field>
        <Field label="Restart" hint={shared}>
          <Select options={policies} {...form.bind('when')} />
        </Field>
        {values.when !== 'never' && (
          <div className="row">
            <Field label="Tries in a row">
              <Input type="number" required min={1} {...form.bind('retries')} />
            </Field>
            <Field label="First wait (ms)">
              <Input type="number" required min={0} {...form.bind('delay')} />
            </Field>
          </div>
        )}
        <Checkbox
          label="Reload when its source is saved"
          hint={shared}
          checked={values.reload}
          onChange={form.bind('reload').onChange}
        />
        {!save.busy && <ChangedElsewhere form={form} subject="A field that you edited" />}
        <ErrorNotice error={form.dirty ? save.error : undefined} />
        {form.dirty && (
          <div className="row">
            <Button
              small
              type="submit"
              variant="primary"
              busy={save.busy}
              disabled={form.conflicts.length > 0}
            >
              {run && values.reload && ['entry', 'args', 'env'].some((field) => field in changes)
                ? 'Save and restart'
                : 'Save'}
            </Button>
            <Button small variant="ghost" onClick={form.discard}>
              Discard
            </Button>
          </div>
        )}
      </form>
    </Section>
  );
}
