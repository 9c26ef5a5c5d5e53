import { useState } from 'react';
import { plural } from '../../../base/format.ts';
import { joinWords } from '../../../base/words.ts';
import { resultOf } from '../../../model/evaluation/progress.ts';
import type { SavedScenario } from '../../../model/evaluation/scenario.ts';
import { api } from '../../app/api.ts';
import { useQuery } from '../../app/use-query.ts';
import { VerdictNotice, Working } from '../../shared/verdict.tsx';
import { defaultWaits, patienceOf, WaitFields, type Waits } from '../../shared/waits.tsx';
import { Code } from '../../ui/code.tsx';
import { Button } from '../../ui/controls/button.tsx';
import { Dialog, FormDialog } from '../../ui/dialog.tsx';
import { ErrorNotice, Notice } from '../../ui/feedback/notice.tsx';
import { Checkbox, Field, Input } from '../../ui/forms/form.tsx';
import { useForm } from '../../ui/forms/use-form.ts';
import { copyText } from '../../ui/transfer.ts';
import { openDebuggerDialog, useDebuggerUi } from './store.ts';

const close = () => openDebuggerDialog(undefined);

const idOf = (text: string | undefined) => (/^\d+$/.test(text ?? '') ? Number(text) : undefined);

/** A field that is undefined has not been touched, and shows what the host suggests. */
interface ScenarioFields extends Waits {
  name: string;
  first?: string;
  last?: string;
  agents?: string[];
  ignore: string;
  replace?: boolean;
}

export function ScenarioDialog() {
  const [marked] = useState((): ScenarioFields => {
    const { stretchStart, position } = useDebuggerUi.getState();
    const last = position === stretchStart ? undefined : position;
    return { ...defaultWaits, name: '', ignore: '', first: stretchStart?.toString(), last: last?.toString() };
  });
  const form = useForm(`scenario:${marked.first ?? ''}-${marked.last ?? ''}`, marked);
  const { values: draft, set: change } = form;

  const source = { first: idOf(draft.first), last: idOf(draft.last), agents: draft.agents };
  const {
    data: preview,
    error,
    loading,
  } = useQuery((options) => api.debugger.scenario.preview(source, options), [JSON.stringify(source)]);
  const agents = draft.agents ?? preview?.candidates ?? [];
  const [doing, setDoing] = useState<string>();

  async function save({ signal }: { signal: AbortSignal }): Promise<void> {
    const ignore = draft.ignore
      .split(',')
      .map((field) => field.trim())
      .filter(Boolean);
    const { name, replace } = draft;
    const request = {
      first: preview?.first,
      last: preview?.last,
      agents,
      name,
      replace,
      ignore,
      patience: patienceOf(draft),
    };
    const savedScenario = await resultOf(api.debugger.scenario.save(request, { signal }), setDoing).finally(
      () => setDoing(undefined),
    );
    useDebuggerUi.setState({ savedScenario, stretchStart: undefined });
  }

  return (
    <FormDialog
      title="Save as scenario"
      verb="Save"
      disabled={!draft.name.trim() || loading || !preview || agents.length === 0}
      form={form}
      cancellable
      extraActions={doing && <Working doing={doing} />}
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
              : `Saving plays ${plural(preview.inputs, 'message')} to fresh copies a few times, to learn what varies. Their model's replies come from the loom, and their tools really run.`}
          </p>
        )}
      </fieldset>
      <Field label="Fields to ignore" hint="Beyond those that are seen to vary, with commas between.">
        <Input className="mono" value={draft.ignore} onChange={(ignore) => change({ ignore })} />
      </Field>
      <WaitFields waits={draft} onChange={change} />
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

export function SavedScenarioDialog({ saved: { file, check } }: { saved: SavedScenario }) {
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
    <Dialog title="Scenario saved, and replayed" footer={footer} onClose={done}>
      <VerdictNotice verdict={check} />
      <p>Run this in the workspace, or in its CI. It fails with a diff when an answer has changed.</p>
      <Code text={command} language="bash" />
    </Dialog>
  );
}
