import { PlugZap } from 'lucide-react';
import { useRef, useState } from 'react';
import type { ConnectionTest } from '../../../../api/loom.ts';
import { formatDuration } from '../../../../base/format.ts';
import type { ProviderForm, ProviderList } from '../../../../model/llm/providers.ts';
import { PresetName, presets } from '../../../../model/llm/providers.ts';
import { api } from '../../../app/api.ts';
import { Button } from '../../../ui/button.tsx';
import { Field, Input, Select } from '../../../ui/form.tsx';
import { ErrorNotice, Notice } from '../../../ui/notice.tsx';
import { useAction } from '../../../ui/use-action.ts';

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

export function ProviderEditor({ stored, taken, onDone }: EditorProps) {
  const [fields, setFields] = useState({
    preset: stored?.preset ?? 'openai',
    name: stored?.name ?? '',
    baseUrl: stored?.baseUrl ?? '',
    model: stored?.model ?? '',
    apiKey: '',
    window: String(stored?.window ?? ''),
    input: String(stored?.price?.input ?? ''),
    output: String(stored?.price?.output ?? ''),
    cached: String(stored?.price?.cached ?? ''),
  });
  const [tested, setTested] = useState<ConnectionTest>();
  const element = useRef<HTMLFormElement>(null);
  const preset = presets[fields.preset];
  const name = fields.name || freeName(fields.preset, taken);
  const clash = !stored && taken.includes(name);
  const hasPrice = Boolean(fields.input || fields.output || fields.cached);

  const bind = <Name extends keyof typeof fields>(field: Name) => ({
    value: fields[field],
    onChange(value: (typeof fields)[Name]) {
      setFields({ ...fields, [field]: value });
      setTested(undefined);
    },
  });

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
    };
    return { name, settings, apiKey: fields.apiKey || undefined };
  }

  const test = useAction(async () => {
    setTested(undefined);
    if (element.current?.reportValidity()) setTested(await api.loom.providers.test(entered()));
  });
  const save = useAction(async () => {
    await api.loom.providers.save(entered());
    onDone();
  });
  const price = { type: 'number', min: 0, step: 'any', placeholder: 'List price' };

  return (
    <form
      ref={element}
      className="loom-form stack"
      onSubmit={(event) => {
        event.preventDefault();
        void save.run();
      }}
    >
      <h3>{stored ? `Edit ${stored.name}` : 'Add a provider'}</h3>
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
            placeholder={preset.baseUrl || 'http://127.0.0.1:8000/v1'}
            {...bind('baseUrl')}
          />
        </Field>
        <Field label="Model">
          <Input required {...bind('model')} />
        </Field>
      </div>
      <Field
        label="API key"
        hint={
          stored?.hasKey
            ? 'The stored key stays, unless you enter another or change the address.'
            : 'Stored encrypted, and masked wherever it turns up.'
        }
      >
        <Input
          type="password"
          autoComplete="off"
          placeholder={preset.needsKey ? '' : 'Usually not needed'}
          {...bind('apiKey')}
        />
      </Field>
      <details open={stored?.price !== undefined || stored?.window !== undefined}>
        <summary>Context window, and dollars for a million tokens</summary>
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
      </details>
      {tested?.ok && (
        <Notice tone="success">
          It answered in {formatDuration(tested.ms)}
          {tested.reply ? `: ${tested.reply}` : '.'}
        </Notice>
      )}
      <ErrorNotice error={test.error ?? (tested?.ok === false ? tested.error : undefined)} />
      <ErrorNotice error={save.error} />
      <div className="row">
        <Button icon={PlugZap} busy={test.busy} onClick={() => test.run()}>
          Test connection
        </Button>
        <span className="grow" />
        <Button onClick={onDone}>Cancel</Button>
        <Button type="submit" variant="primary" busy={save.busy} disabled={clash}>
          Save
        </Button>
      </div>
    </form>
  );
}
