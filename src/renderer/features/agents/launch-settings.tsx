import { type FormEvent, useState } from 'react';
import { ConclaveError } from '../../../base/errors.ts';
import { joinWords, splitWords } from '../../../base/words.ts';
import { type AgentInfo, instanceLabel } from '../../../model/agents/agent.ts';
import {
  type AgentConfig,
  type AgentConfigFile,
  EnvName,
  type RestartPolicy,
} from '../../../model/agents/config.ts';
import { api } from '../../app/api.ts';
import { useQuery } from '../../app/use-query.ts';
import { Button } from '../../ui/button.tsx';
import { Checkbox, Field, Input, Select, TextArea } from '../../ui/form.tsx';
import { ErrorNotice } from '../../ui/notice.tsx';
import { Section } from '../../ui/section.tsx';
import { useAction } from '../../ui/use-action.ts';

const policies: { value: RestartPolicy['when']; label: string }[] = [
  { value: 'never', label: 'Never' },
  { value: 'on_failure', label: 'After a crash' },
  { value: 'always', label: 'Whenever it ends' },
];

type Form = ReturnType<typeof formOf>;

/** `agent.json` as a form. For an instance, the arguments and the environment are its own. */
export function LaunchSettings({ agent }: { agent: AgentInfo }) {
  const { name, status, run } = agent;
  const label = instanceLabel(agent);
  const { data: config, reload } = useQuery(
    (options) => api.agents.config.get({ name }, options),
    [name, status.type],
  );
  const [edits, setEdits] = useState<Partial<Form>>({});
  const save = useAction(async () => {
    // Read again, so that what was changed elsewhere meanwhile is kept.
    await api.agents.config.update({
      name,
      set: changesOf(await api.agents.config.get({ name }), label, edits),
    });
    setEdits({});
    reload();
  });
  // The summary above says what is wrong with a file that cannot be read.
  if (!config) return null;

  const stored = formOf(config, label);
  const form = { ...stored, ...edits };
  const bind =
    <Key extends keyof Form>(key: Key) =>
    (value: Form[Key]) =>
      setEdits({ ...edits, [key]: value });
  const submit = (event: FormEvent) => {
    event.preventDefault();
    void save.run();
  };
  const instances = Object.keys(config.instances).length + 1;
  const shared = instances > 1 && `For all ${instances} instances of ${agent.agent}.`;
  return (
    <Section title="Launch">
      <form className="stack" onSubmit={submit}>
        {config.command && <p className="mono muted agents-command">{joinWords(config.command)}</p>}
        <Field label="Arguments">
          <Input className="mono" placeholder="--flag value" value={form.args} onChange={bind('args')} />
        </Field>
        <Field label="Environment" hint={label && `On top of ${agent.agent}'s own.`}>
          <TextArea
            className="mono"
            rows={2}
            placeholder="NAME=value"
            value={form.env}
            onChange={bind('env')}
          />
        </Field>
        <Field label="Restart" hint={shared}>
          <Select options={policies} value={form.when} onChange={bind('when')} />
        </Field>
        {form.when !== 'never' && (
          <div className="row">
            <Field label="Tries in a row">
              <Input type="number" required min={1} value={form.retries} onChange={bind('retries')} />
            </Field>
            <Field label="First wait (ms)">
              <Input type="number" required min={0} value={form.delay} onChange={bind('delay')} />
            </Field>
          </div>
        )}
        <Checkbox
          label="Reload when its source is saved"
          hint={shared}
          checked={form.reload}
          onChange={bind('reload')}
        />
        <ErrorNotice error={save.error} />
        {JSON.stringify(form) !== JSON.stringify(stored) && (
          <div className="row">
            <Button small type="submit" variant="primary" busy={save.busy}>
              {run && form.reload && (form.args !== stored.args || form.env !== stored.env)
                ? 'Save and restart'
                : 'Save'}
            </Button>
            <Button small variant="ghost" onClick={() => setEdits({})}>
              Discard
            </Button>
          </div>
        )}
      </form>
    </Section>
  );
}

function formOf(config: AgentConfig, label: string | undefined) {
  const instance = label === undefined ? undefined : config.instances[label];
  const variables = Object.entries((instance ?? config).env ?? {});
  return {
    args: joinWords(instance?.args ?? config.args),
    env: variables
      .map(([name, value]) => `${name}=${/^["\s]|\s$|[\r\n]/.test(value) ? JSON.stringify(value) : value}`)
      .join('\n'),
    when: config.restart.when,
    retries: String(config.restart.max_retries),
    delay: String(config.restart.delay_ms),
    reload: config.reload,
  };
}

/** Only what was edited, so that `agent.json` does not fill up with defaults. */
function changesOf(config: AgentConfig, label: string | undefined, edits: Partial<Form>): AgentConfigFile {
  const { when, retries, delay, reload } = { ...formOf(config, label), ...edits };
  const own = {
    ...(edits.args !== undefined && { args: splitWords(edits.args) }),
    ...(edits.env !== undefined && { env: parseVariables(edits.env) }),
  };
  return {
    ...(label === undefined
      ? own
      : { instances: { ...config.instances, [label]: { ...config.instances[label], ...own } } }),
    ...((edits.when ?? edits.retries ?? edits.delay) && {
      restart: { when, max_retries: Number(retries), delay_ms: Number(delay) },
    }),
    ...(edits.reload !== undefined && { reload }),
  };
}

function parseVariables(text: string): Record<string, string> {
  const lines = text.split('\n').filter((line) => line.trim());
  return Object.fromEntries(
    lines.map((line) => {
      const [, name = '', value = ''] = /^\s*(?:export +)?([^=\s]*)\s*=\s*(.*?)\s*$/.exec(line) ?? [];
      if (!EnvName.safeParse(name).success) {
        throw new ConclaveError('bad_variable', `"${line}" is not a variable.`, {
          hint: 'Write one NAME=value a line.',
        });
      }
      return [name, unquote(value)];
    }),
  );
}

function unquote(value: string): string {
  try {
    return value.startsWith('"') ? JSON.parse(value) : value;
  } catch {
    return value.replace(/^"(.*)"$/, '$1');
  }
}
