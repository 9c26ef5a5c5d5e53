import type { ReactNode } from 'react';
import { type ModelChoice, type ProviderList, ReasoningEffort } from '../../../../model/llm/providers.ts';
import { api } from '../../../app/api.ts';
import { useStream } from '../../../app/use-query.ts';
import { Field, Input, Select } from '../../../ui/forms/form.tsx';

export const useProviders = () =>
  useStream<ProviderList>((options) => api.loom.providers.watch(undefined, options), []);

interface ModelFieldsProps {
  value: ModelChoice;
  /** The agent whose code picks the model when neither field is set. */
  agent?: string;
  /** What a choice of no provider means, where that is not the default one. */
  unsetLabel?: string;
  /** The model that is then asked. */
  unsetModel?: string;
  onChange(choice: ModelChoice): void;
  /** More fields for the same row. */
  children?: ReactNode;
}

export function ModelFields({ value, agent, unsetLabel, unsetModel, onChange, children }: ModelFieldsProps) {
  const { data: list } = useProviders();
  const providers = list?.providers ?? [];
  const chosen = providers.find(({ name }) => name === (value.provider ?? list?.default));
  const leftToAgent = agent && !value.provider && !value.model;
  const usual = chosen?.model ?? list?.fromEnvironment;
  const unset = leftToAgent ? "The agent's choice" : `Default${list?.default ? ` (${list.default})` : ''}`;
  // A remembered choice may outlive its provider, and must not then pass for the default.
  const missing = value.provider && !chosen ? [value.provider] : [];
  return (
    <div className="row">
      <Field label="Provider">
        <Select
          value={value.provider ?? ''}
          options={[
            { value: '', label: unsetLabel ?? unset },
            ...providers.map(({ name }) => name),
            ...missing.map((name) => ({ value: name, label: list ? `${name} (not set up)` : name })),
          ]}
          onChange={(name) => onChange({ provider: name || undefined })}
        />
      </Field>
      <Field label="Model">
        <Input
          value={value.model ?? ''}
          placeholder={
            unsetLabel && !value.provider ? unsetModel : leftToAgent ? `As ${agent} picks today` : usual
          }
          onChange={(model) => onChange({ ...value, model: model.trim() || undefined })}
        />
      </Field>
      {children}
    </div>
  );
}

interface EffortFieldProps {
  value: ReasoningEffort | '';
  /** What holds when no effort is chosen. */
  unset: string;
  onChange(effort: ReasoningEffort | ''): void;
}

export function EffortField({ unset, ...control }: EffortFieldProps) {
  return (
    <Field label="Reasoning effort">
      <Select options={[{ value: '', label: unset }, ...ReasoningEffort.options]} {...control} />
    </Field>
  );
}
