import type { EntryChoice } from '../../../model/agents/projects.ts';
import { Field, Select } from '../../ui/forms/form.tsx';

interface EntrySelectProps {
  entries: EntryChoice[];
  /** It may be one that the user has named, and that was not found. */
  value: string | undefined;
  note?: string;
  onChange(entry: string): void;
}

export function EntrySelect({ entries, value = '', note, onChange }: EntrySelectProps) {
  const about = entries.find(({ entry }) => entry === value)?.about;
  const listed = entries.map(({ entry }) => entry);
  return (
    <Field label="Starts from" hint={[about && `${about}.`, note].filter(Boolean).join(' ')}>
      <Select
        className="mono"
        value={value}
        options={about ? listed : [value, ...listed]}
        onChange={onChange}
      />
    </Field>
  );
}
