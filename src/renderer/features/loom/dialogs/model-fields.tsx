import type { ProviderList } from '../../../../api/loom.ts';
import type { ModelChoice } from '../../../../model/providers.ts';
import { api } from '../../../app/api.ts';
import { useStream } from '../../../app/use-query.ts';
import { Field, Input, Select } from '../../../ui/form.tsx';

export const useProviders = () =>
  useStream<ProviderList>((options) => api.loom.providers.watch(undefined, options), []);

interface ModelFieldsProps {
  value: ModelChoice;
  /** What is used when neither field is set, if not the default provider. */
  unchanged?: string;
  onChange(choice: ModelChoice): void;
}

export function ModelFields({ value, unchanged, onChange }: ModelFieldsProps) {
  const { data: list } = useProviders();
  const providers = list?.providers ?? [];
  const chosen = providers.find(({ name }) => name === (value.provider ?? list?.default));
  const usual =
    value.provider === undefined && unchanged ? unchanged : (chosen?.model ?? list?.fromEnvironment);
  return (
    <div className="row">
      <Field label="Provider">
        <Select
          value={value.provider ?? ''}
          options={[
            { value: '', label: unchanged && !value.model ? 'As before' : 'Default' },
            ...providers.map(({ name }) => name),
          ]}
          onChange={(name) => onChange({ provider: name || undefined })}
        />
      </Field>
      <Field label="Model">
        <Input
          value={value.model ?? ''}
          placeholder={usual}
          onChange={(model) => onChange({ ...value, model: model.trim() || undefined })}
        />
      </Field>
    </div>
  );
}
