import { useState } from 'react';
import type { Rule, RuleAction } from '../../../model/messages/relay.ts';
import { openDrawer } from '../../app/layout.ts';
import { FormDialog } from '../../ui/dialog.tsx';
import { Field, Input, Select } from '../../ui/form.tsx';
import { saveRule, useEditedRule } from './rule-actions.ts';

const ACTIONS = [
  { value: 'hold', label: 'Hold it until I release it' },
  { value: 'edit', label: 'Change a field' },
  { value: 'drop', label: 'Drop it' },
  { value: 'delay', label: 'Delay it' },
  { value: 'duplicate', label: 'Duplicate it' },
] as const;

export default function RuleDialog({ rule }: { rule: Rule }) {
  const [filter, setFilter] = useState(rule.filter);
  const [form, setForm] = useState<{
    type: RuleAction['type'];
    ms: string | number;
    copies: string | number;
    field: string;
    value: string;
  }>({
    ms: 1000,
    copies: 1,
    field: '',
    value: '',
    ...rule.action,
  });
  const bind = (name: Exclude<keyof typeof form, 'type'>) => ({
    required: true,
    value: form[name],
    onChange: (value: string) => setForm({ ...form, [name]: value }),
  });

  async function save(): Promise<void> {
    // The host keeps only the fields that this type of action has.
    const action = { ...form, ms: Number(form.ms), copies: Number(form.copies) } as RuleAction;
    await saveRule({ ...rule, filter, action });
    openDrawer('rules');
  }

  return (
    <FormDialog
      title="Relay rule"
      verb="Save rule"
      action={save}
      onClose={() => useEditedRule.setState({ rule: undefined })}
    >
      <Field
        label="When a message matches"
        hint="The same filter as in the log. Empty matches all that peers send. What you send yourself always passes."
      >
        <Input className="mono" placeholder="from:seller kind:offer" value={filter} onChange={setFilter} />
      </Field>
      <Field label="Then">
        <Select value={form.type} options={ACTIONS} onChange={(type) => setForm({ ...form, type })} />
      </Field>
      {form.type === 'delay' && (
        <Field label="Milliseconds">
          <Input type="number" min={1} max={3_600_000} {...bind('ms')} />
        </Field>
      )}
      {form.type === 'duplicate' && (
        <Field label="Extra copies">
          <Input type="number" min={1} max={100} {...bind('copies')} />
        </Field>
      )}
      {form.type === 'edit' && (
        <div className="row">
          <Field label="Field">
            <Input className="mono" placeholder="order.price" {...bind('field')} />
          </Field>
          <Field label="New value" hint='As JSON: 42, or "text" in quotes.'>
            <Input className="mono" {...bind('value')} />
          </Field>
        </div>
      )}
    </FormDialog>
  );
}
