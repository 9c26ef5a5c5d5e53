import { LoaderCircle } from 'lucide-react';
import './verdict.css';
import { ConclaveError } from '../../base/errors.ts';
import { defaultPatience, type Patience } from '../../model/evaluation/settlement.ts';
import { describeVerdict, type Verdict } from '../../model/evaluation/verdict.ts';
import { ErrorNotice, Notice } from '../ui/feedback/notice.tsx';
import { Field, Input } from '../ui/forms/form.tsx';

const tones = { same: 'success', differs: 'warning', nothing_compared: 'neutral' } as const;
/** The verdict says how many there are in all. */
const SHOWN_FAILURES = 4;

/** What a trial or a replay found, with each failure and each wait. */
export function VerdictNotice({ verdict, banner }: { verdict: Verdict; banner?: boolean }) {
  return (
    <>
      <Notice banner={banner} tone={tones[verdict.verdict]}>
        {describeVerdict(verdict)}
        {verdict.notes.map((note) => (
          <span key={note} className="verdict-note small">
            {note}
          </span>
        ))}
      </Notice>
      {verdict.failures.slice(0, SHOWN_FAILURES).map(({ name, error }) => (
        <ErrorNotice
          key={`${name} ${error.message}`}
          banner={banner}
          error={{ ...error, message: `${name}: ${error.message}` }}
        />
      ))}
    </>
  );
}

export function Working({ doing }: { doing: string }) {
  return (
    <p className="row muted" role="status">
      <LoaderCircle className="spin" />
      {doing}…
    </p>
  );
}

/** The two waits, in seconds as they were typed. */
export interface Waits {
  patience: string;
  timeout: string;
}

export const defaultWaits: Waits = {
  patience: String(defaultPatience.patienceMs / 1000),
  timeout: String(defaultPatience.timeoutMs / 1000),
};

export function patienceOf({ patience, timeout }: Waits): Patience {
  if (Number(patience) > 0 && Number(timeout) > 0)
    return { patienceMs: Number(patience) * 1000, timeoutMs: Number(timeout) * 1000 };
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
