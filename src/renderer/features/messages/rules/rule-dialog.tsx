import { useState } from 'react';
import type { Rule, RuleAction } from '../../../../model/messages/relay.ts';
import { openDrawer } from '../../../app/layout.ts';
import { FormDialog } from '../../../ui/dialog.tsx';
import { Field, Input, Select } from '../../../ui/forms/form.tsx';
import { useForm } from '../../../ui/forms/use-form.ts';
import { useRelay } from '../store.ts';
import { saveRule, useEditedRule } from './rule-actions.ts';

const ACTIONS = [
  { value: 'hold', label: 'Hold it until I release it' },
  { value: 'edit', label: 'Change a field' },
  { value: 'drop', label: 'Drop it' },
  { value: 'delay', label: 'Delay it' },
  { value: 'duplicate', label: 'Duplicate it' },
] as const;

function fieldsOf({ filter, action }: Rule) {
  return {
    filter,
    type: action.type,
    ms: String(action.type === 'delay' ? action.ms : 1000),
    copies: String(action.type === 'duplicate' ? action.copies : 1),
    field: action.type === 'edit' ? action.field : '',
    value: action.type === 'edit' ? action.value : '',
  };
}

export default function RuleDialog({ rule }: { rule: Rule }) {
  const stored = useRelay(({ rules }) => rules?.rules.find(({ id }) => id === rule.id));
  const [key] = useState(stored ? `rule:${rule.id}` : `new-rule:${JSON.stringify(fieldsOf(rule))}`);
  const form = useForm(key, fieldsOf(stored ?? rule));
  const { type } = form.values;
  const bind = (name: 'ms' | 'copies' | 'field' | 'value') => ({ required: true, ...form.bind(name) });

  async function save(): Promise<void> {
    await saveRule(rule, (current) => {
      const { filter, ms, copies, ...rest } = { ...fieldsOf(current), ...form.changes };
      // The host keeps only the fields that this type of action has.
      return { filter, action: { ...rest, ms: Number(ms), copies: Number(copies) } as RuleAction };
    });
    openDrawer('rules');
  }

  return (
    <FormDialog
      title="Relay rule"
      verb="Save rule"
      form={form}
      action={save}
      onClose={() => useEditedRule.setState({ rule: undefined })}
    >
      <Field
        label="When a message matches"
        hint="The same filter as in the log. Empty matches all that peers send. What you send yourself always passes."
      >
        <Input className="mono" placeholder="from:seller kind:offer" {...form.bind('filter')} />
      </Field>
      <Field label="Then">
        <Select options={ACTIONS} {...form.bind('type')} />
      </Field>
      {type === 'delay' && (
        <Field label="Milliseconds">
          <Input type="number" min={1} max={3_600_000} {...bind('ms')} />
        </Field>
      )}
      {type === 'duplicate' && (
        <Field label="Extra copies">
          <Input type="number" min={1} max={100} {...bind('copies')} />
        </Field>
      )}
      {type === 'edit' && (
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
