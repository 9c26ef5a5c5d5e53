import { useState } from 'react';
import { plural } from '../../../base/format.ts';
import { joinWords } from '../../../base/words.ts';
import { api } from '../../app/api.ts';
import { useNavigation } from '../../app/navigation.ts';
import { useQuery } from '../../app/use-query.ts';
import { useAgents } from '../../shared/agents.ts';
import { Button } from '../../ui/button.tsx';
import { Code } from '../../ui/code.tsx';
import { Dialog, FormDialog } from '../../ui/dialog.tsx';
import { Checkbox, Field, Input, Select } from '../../ui/form.tsx';
import { ErrorNotice, Notice } from '../../ui/notice.tsx';
import { copyText } from '../../ui/transfer.ts';
import { useForm } from '../../ui/use-form.ts';
import { openDialog, useDebuggerUi } from './store.ts';

const close = () => openDialog(undefined);

export function DebuggerDialogs() {
  const dialog = useDebuggerUi((state) => state.dialog);
  const saved = useDebuggerUi((state) => state.savedScenario);
  if (dialog === 'breakpoint') return <BreakpointDialog />;
  if (dialog === 'scenario') return <ScenarioDialog />;
  return saved && <Saved file={saved} />;
}

function BreakpointDialog() {
  const names = useAgents(({ agents }) => agents).flatMap(({ name, kind }) =>
    kind === 'command' ? [] : name,
  );
  const [agent, setAgent] = useState(
    names.find((name) => name === useNavigation.getState().agent) ?? names[0] ?? '',
  );
  const form = useForm('break-on-messages', { filter: '' });
  const { filter } = form.values;
  const add = () => api.debugger.setBreakpoint({ id: crypto.randomUUID(), type: 'message', agent, filter });
  return (
    <FormDialog
      title="Break on messages"
      verb="Add breakpoint"
      disabled={!agent}
      form={form}
      action={add}
      onClose={close}
    >
      <Field label="Filter" hint="As in the log. The agent pauses before its first gene sees a match.">
        <Input className="mono" placeholder="from:buyer kind:offer" {...form.bind('filter')} />
      </Field>
      <Field label="Agent">
        <Select value={agent} options={names} onChange={setAgent} />
      </Field>
    </FormDialog>
  );
}

const idOf = (text: string | undefined) => (/^\d+$/.test(text ?? '') ? Number(text) : undefined);

/** A field that is undefined has not been touched, and shows what the host suggests. */
interface ScenarioFields {
  name: string;
  first?: string;
  last?: string;
  agents?: string[];
  ignore?: string;
  replace?: boolean;
}

function ScenarioDialog() {
  const [marked] = useState((): ScenarioFields => {
    const { stretchStart, position } = useDebuggerUi.getState();
    const last = position === stretchStart ? undefined : position;
    return { name: '', first: stretchStart?.toString(), last: last?.toString() };
  });
  const form = useForm(`scenario:${marked.first ?? ''}-${marked.last ?? ''}`, marked);
  const { values: draft, set: change } = form;

  const source = { first: idOf(draft.first), last: idOf(draft.last), agents: draft.agents };
  const { data: preview, error } = useQuery(
    (options) => api.debugger.scenario.preview(source, options),
    [JSON.stringify(source)],
  );
  const agents = draft.agents ?? preview?.candidates ?? [];
  const ignore = draft.ignore ?? preview?.ignore.join(', ') ?? '';

  async function save(): Promise<void> {
    const fields = ignore
      .split(',')
      .map((field) => field.trim())
      .filter(Boolean);
    const { name, replace } = draft;
    const { file } = await api.debugger.scenario.save({
      first: preview?.first,
      last: preview?.last,
      agents,
      name,
      replace,
      ignore: fields,
    });
    useDebuggerUi.setState({ savedScenario: file, stretchStart: undefined });
  }

  return (
    <FormDialog
      title="Save as scenario"
      verb="Save"
      disabled={!draft.name.trim() || !preview || agents.length === 0}
      form={form}
      action={save}
      onClose={close}
    >
      <Field label="Name" hint="It is saved in the workspace's scenarios folder.">
        <Input value={draft.name} onChange={(name) => change({ name })} />
      </Field>
      <div className="debug-pair">
        <Field label="First message">
          <Input
            type="number"
            min={1}
            value={draft.first ?? preview?.first ?? ''}
            onChange={(first) => change({ first })}
          />
        </Field>
        <Field label="Last message">
          <Input
            type="number"
            min={1}
            value={draft.last ?? preview?.last ?? ''}
            onChange={(last) => change({ last })}
          />
        </Field>
      </div>
      <fieldset className="stack">
        <legend className="field-label">Agents to test</legend>
        <div className="row wrap">
          {preview?.candidates.map((name) => (
            <Checkbox
              key={name}
              label={name}
              checked={agents.includes(name)}
              onChange={(on) =>
                change({ agents: on ? [...agents, name] : agents.filter((other) => other !== name) })
              }
            />
          ))}
        </div>
        {preview && (
          <p className="small muted">
            {preview.candidates.length === 0
              ? 'No agent took part in these messages. Start one and talk to it, or widen the stretch.'
              : `A replay starts them afresh, plays ${plural(preview.inputs, 'message')} and expects ${plural(preview.answers, 'answer')}.`}
          </p>
        )}
      </fieldset>
      <Field
        label="Fields to ignore"
        hint="Ids, nonces and times differ in every run. Separate them with commas."
      >
        <Input className="mono" value={ignore} onChange={(text) => change({ ignore: text })} />
      </Field>
      <Checkbox
        label="Replace a scenario of the same name"
        checked={draft.replace ?? false}
        onChange={(replace) => change({ replace })}
      />
      {Boolean(preview?.midway.length) && (
        <Notice tone="warning">
          {preview?.midway.join(', ')} had already moved before the first message, so a fresh copy may answer
          differently.
        </Notice>
      )}
      <ErrorNotice error={error} />
    </FormDialog>
  );
}

function Saved({ file }: { file: string }) {
  const command = joinWords(['conclave', 'replay', file.split(/[\\/]/).slice(-2).join('/')]);
  const done = () => useDebuggerUi.setState({ savedScenario: undefined });
  const footer = (
    <>
      <Button onClick={() => copyText(command)}>Copy command</Button>
      <Button variant="primary" onClick={done}>
        Done
      </Button>
    </>
  );
  return (
    <Dialog title="Scenario saved" footer={footer} onClose={done}>
      <p>Run this in the workspace, or in its CI. It fails with a diff when an answer has changed.</p>
      <Code text={command} language="bash" />
    </Dialog>
  );
}
