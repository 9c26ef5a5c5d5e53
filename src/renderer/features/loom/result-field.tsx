import { printable } from '../../../base/printable.ts';
import { Field, TextArea } from '../../ui/forms/form.tsx';

const MOST_ROWS = 8;

interface ResultFieldProps {
  call: { gate: string; args: string };
  rows?: number;
  value: string;
  onChange(text: string): void;
}

/** The field in which the user types what a tool call returns in a fork. */
export function ResultField({ call: { gate, args }, rows = 2, ...control }: ResultFieldProps) {
  return (
    <Field label={`Result of ${printable(gate)}`} hint={`Called with ${printable(args.slice(0, 100))}`}>
      <TextArea
        className="mono"
        rows={Math.min(Math.max(rows, control.value.split('\n').length), MOST_ROWS)}
        {...control}
      />
    </Field>
  );
}
