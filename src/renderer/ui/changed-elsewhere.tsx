import { Button, Unprompted } from './button.tsx';
import { Notice } from './notice.tsx';
import type { FormStatus } from './use-form.ts';

interface ChangedElsewhereProps {
  form: FormStatus;
  /** What has changed, as the subject of a sentence. */
  subject?: string;
  banner?: boolean;
}

/** Asks which version stays when an edited field has also changed elsewhere. Otherwise it draws nothing. */
export function ChangedElsewhere({ form, subject = 'What you are editing', banner }: ChangedElsewhereProps) {
  if (form.conflicts.length === 0) return null;
  return (
    <Notice tone="warning" banner={banner}>
      <div className="row wrap">
        <p className="changed-elsewhere">{subject} has changed elsewhere since you began.</p>
        <Unprompted>
          <Button small onClick={form.takeTheirs}>
            Load that version
          </Button>
          <Button small onClick={form.keepMine}>
            Keep mine
          </Button>
        </Unprompted>
      </div>
    </Notice>
  );
}
