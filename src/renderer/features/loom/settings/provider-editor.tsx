import { PlugZap } from 'lucide-react';
import { useRef, useState } from 'react';
import { errorInfo } from '../../../../base/errors.ts';
import { formatDuration } from '../../../../base/format.ts';
import { parseExtra } from '../../../../model/llm/extra.ts';
import type {
  ConnectionTest,
  ProviderForm,
  ProviderList,
  ProviderSettings,
} from '../../../../model/llm/providers.ts';
import { PresetName, presets } from '../../../../model/llm/providers.ts';
import { api } from '../../../app/api.ts';
import { Button } from '../../../ui/controls/button.tsx';
import { ErrorNotice, Notice } from '../../../ui/feedback/notice.tsx';
import { ChangedElsewhere } from '../../../ui/forms/changed-elsewhere.tsx';
import { Field, Input, Select } from '../../../ui/forms/form.tsx';
import { submitWith } from '../../../ui/forms/submit.ts';
import { useAction } from '../../../ui/forms/use-action.ts';
import { useForm } from '../../../ui/forms/use-form.ts';
import { EffortField } from '../dialogs/model-fields.tsx';

export type StoredProvider = ProviderList['providers'][number];

interface EditorProps {
  stored?: StoredProvider;
  /** The names in use. */
  taken: string[];
  onDone(): void;
}

const kinds = PresetName.options.map((value) => ({ value, label: presets[value].label }));

function freeName(preset: PresetName, taken: string[]): string {
  const base = preset.replace('.', '-');
  let name = base;
  for (let count = 2; taken.includes(name); count++) name = `${base}-${count}`;
  return name;
}

function fieldsOf(stored: StoredProvider | undefined) {
  return {
    preset: stored?.preset ?? 'openai',
    name: stored?.name ?? '',
    baseUrl: stored?.baseUrl ?? '',
    model: stored?.model ?? '',
    effort: stored?.effort ?? ('' as const),
    apiKey: '',
    extra: stored?.extra ? JSON.stringify(stored.extra) : '',
    window: String(stored?.window ?? ''),
    input: String(stored?.price?.input ?? ''),
    output: String(stored?.price?.output ?? ''),
    cached: String(stored?.price?.cached ?? ''),
  };
}

function readExtra(text: string): { value?: ProviderSettings['extra']; error?: string } {
  try {
    return { value: text.trim() ? parseExtra(text) : undefined };
  } catch (error) {
    return { error: errorInfo(error).message };
  }
}

export function ProviderEditor({ stored, taken, onDone }: EditorProps) {
  const form = useForm(`provider:${stored?.name ?? ''}`, fieldsOf(stored), { secret: ['apiKey'] });
  const { values: fields, bind } = form;
  // A test's outcome is shown only while the fields still hold what was tested.
  const [lastTest, setLastTest] = useState<{ fields: string; outcome: ConnectionTest }>();
  const tested = lastTest?.fields === JSON.stringify(fields) ? lastTest.outcome : undefined;
  const [advanced] = useState(Boolean(fields.extra || fields.window || fields.input));
  const element = useRef<HTMLFormElement>(null);
  const preset = presets[fields.preset];
  const isAzure = fields.preset === 'azure';
  const name = fields.name || freeName(fields.preset, taken);
  const hasPrice = Boolean(fields.input || fields.output || fields.cached);
  const extra = readExtra(fields.extra);

  function entered(): ProviderForm {
    const number = (text: string) => (text === '' ? undefined : Number(text));
    const price = {
      input: Number(fields.input),
      output: Number(fields.output),
      cached: number(fields.cached),
    };
    const settings = {
      preset: fields.preset,
      model: fields.model.trim(),
      baseUrl: fields.baseUrl.trim() || undefined,
      window: number(fields.window),
      price: hasPrice ? price : undefined,
      effort: fields.effort || undefined,
      extra: extra.value,
    };
    return { name, settings, apiKey: fields.apiKey || undefined };
  }

  const test = useAction(async () => {
    setLastTest(undefined);
    if (element.current?.reportValidity())
      setLastTest({ fields: JSON.stringify(fields), outcome: await api.loom.providers.test(entered()) });
  });
  const save = useAction(async () => {
    await form.submit(() => api.loom.providers.save(entered()));
    onDone();
  });
  // While it is being saved, a new provider may already be in the list, and must not clash with itself.
  const clash = !stored && !save.busy && taken.includes(name);
  const cancel = () => {
    if (form.dirty) form.discard();
    onDone();
  };
  const price = { type: 'number', min: 0, step: 'any', placeholder: 'List price' };

  return (
    <form ref={element} className="loom-form stack" onSubmit={submitWith(save.run)}>
      <h3>{stored ? `Edit ${stored.name}` : 'Add a provider'}</h3>
      <ChangedElsewhere form={form} subject="This provider" />
      <div className="row">
        <Field label="Kind">
          <Select options={kinds} {...bind('preset')} />
        </Field>
        <Field label="Name" error={clash ? 'Another provider has this name.' : undefined}>
          <Input disabled={!!stored} placeholder={name} {...bind('name')} />
        </Field>
      </div>
      <div className="row">
        <Field label="Base URL">
          <Input
            type="url"
            required={!preset.baseUrl}
            placeholder={
              preset.baseUrl || (isAzure ? 'https://NAME.openai.azure.com' : 'http://127.0.0.1:8000/v1')
            }
            {...bind('baseUrl')}
          />
        </Field>
        <Field
          label="API key"
          hint={stored?.hasKey ? 'Empty keeps the stored key for this address.' : 'Stored encrypted.'}
        >
          <Input
            type="password"
            autoComplete="off"
            placeholder={preset.needsKey ? '' : 'Usually not needed'}
            {...bind('apiKey')}
          />
        </Field>
      </div>
      <div className="row">
        <Field label={isAzure ? 'Deployment' : 'Model'}>
          <Input required {...bind('model')} />
        </Field>
        <EffortField unset="The model's default" {...bind('effort')} />
      </div>
      <details open={advanced}>
        <summary>Context window, dollars for a million tokens, and extra fields</summary>
        <div className="stack">
          <div className="row">
            <Field label="Window">
              <Input type="number" min={1} placeholder={String(preset.window)} {...bind('window')} />
            </Field>
            <Field label="Input">
              <Input {...price} required={hasPrice} {...bind('input')} />
            </Field>
            <Field label="Output">
              <Input {...price} required={hasPrice} {...bind('output')} />
            </Field>
            <Field label="Cached input">
              <Input {...price} {...bind('cached')} />
            </Field>
          </div>
          <Field
            label="Extra fields"
            hint="A JSON object that is merged into each request."
            error={extra.error}
          >
            <Input className="mono" placeholder='{"service_tier": "flex"}' {...bind('extra')} />
          </Field>
        </div>
      </details>
      {tested?.ok && (
        <Notice tone="success">
          It called a tool and took its result in {formatDuration(tested.ms)}
          {tested.reply ? `: ${tested.reply}` : '.'}
        </Notice>
      )}
      <ErrorNotice error={test.error ?? (tested?.ok === false ? tested.error : undefined)} />
      <ErrorNotice error={save.error} />
      <div className="row">
        <Button icon={PlugZap} busy={test.busy} disabled={!!extra.error} onClick={() => test.run()}>
          Test connection
        </Button>
        <span className="grow" />
        <Button onClick={cancel}>Cancel</Button>
        <Button
          type="submit"
          variant="primary"
          busy={save.busy}
          disabled={clash || !!extra.error || form.conflicts.length > 0}
        >
          Save
        </Button>
      </div>
    </form>
  );
}
