import type { ReactNode } from 'react';
import { Button, Unprompted } from '../controls/button.tsx';
import { Notice } from '../feedback/notice.tsx';
import type { FormStatus } from './use-form.ts';

interface ChangedElsewhereProps {
  form: FormStatus;
  /** What has changed, as the subject of a sentence. */
  subject?: string;
  banner?: boolean;
  /** A control that shows the other version, for one that is too long to quote. */
  compare?: ReactNode;
}

/** Asks which version stays when an edited field has also changed elsewhere. Otherwise it draws nothing. */
export function ChangedElsewhere({
  form,
  subject = 'What you are editing',
  banner,
  compare,
}: ChangedElsewhereProps) {
  if (form.conflicts.length === 0) return null;
  return (
    <Notice tone="warning" banner={banner}>
      <div className="row wrap">
        <div className="changed-elsewhere">
          <p>
            {subject} has changed elsewhere{compare ? '.' : ', to:'}
          </p>
          {!compare &&
            form.theirs.map((value, at) => (
              <pre key={at} className="mono">
                {quote(value)}
              </pre>
            ))}
        </div>
        <div className="row">
          {compare}
          <Unprompted>
            <Button small onClick={form.takeTheirs}>
              Load that version
            </Button>
            <Button small onClick={form.keepMine}>
              Keep mine
            </Button>
          </Unprompted>
        </div>
      </div>
    </Notice>
  );
}

const quote = (value: unknown) => (typeof value === 'string' ? value : JSON.stringify(value)) || '(empty)';
