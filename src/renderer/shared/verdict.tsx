import { LoaderCircle } from 'lucide-react';
import './verdict.css';
import { describeVerdict, type Verdict } from '../../model/evaluation/verdict.ts';
import { ErrorNotice, Notice } from '../ui/feedback/notice.tsx';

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
