import './waits.css';
import { ConclaveError } from '../../base/errors.ts';
import { defaultPatience, type Patience } from '../../model/evaluation/settlement.ts';
import { Field, Input } from '../ui/forms/form.tsx';
import { readNumber } from '../ui/forms/numbers.ts';

/** How long a trial or a replay waits, in seconds as they were typed. */
export interface Waits {
  patience: string;
  timeout: string;
}

export const defaultWaits: Waits = {
  patience: String(defaultPatience.patienceMs / 1000),
  timeout: String(defaultPatience.timeoutMs / 1000),
};

export function patienceOf({ patience, timeout }: Waits): Patience {
  const [patienceMs = 0, timeoutMs = 0] = [patience, timeout].map((typed) => 1000 * (readNumber(typed) ?? 0));
  if (patienceMs > 0 && timeoutMs > 0) return { patienceMs, timeoutMs };
  throw new ConclaveError('bad_option', 'The patience and the timeout are numbers of seconds above 0.');
}

export function WaitFields({ waits, onChange }: { waits: Waits; onChange(waits: Partial<Waits>): void }) {
  return (
    <div className="wait-fields">
      <Field label="Patience, s" hint="For a sender that cannot report that it is done.">
        <Input inputMode="decimal" value={waits.patience} onChange={(patience) => onChange({ patience })} />
      </Field>
      <Field label="Timeout, s" hint="For a handler or a model call.">
        <Input inputMode="decimal" value={waits.timeout} onChange={(timeout) => onChange({ timeout })} />
      </Field>
    </div>
  );
}
