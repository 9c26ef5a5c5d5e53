import type { ReactNode } from 'react';
import { Button } from '../controls/button.tsx';
import { ErrorNotice } from '../feedback/notice.tsx';
import { ChangedElsewhere } from './changed-elsewhere.tsx';
import type { ActionState } from './use-action.ts';
import type { FormStatus } from './use-form.ts';

interface ApplyRowProps {
  form: FormStatus;
  /** What the form runs when it is submitted. */
  apply: ActionState<[]>;
  /** What may have changed elsewhere, as the subject of a sentence. */
  subject: string;
  /** Further buttons, between Apply and Discard. */
  actions?: ReactNode;
  /** A remark after the buttons. */
  children?: ReactNode;
}

/** The end of a settings form: whatever keeps it from being saved, and then its buttons. */
export function ApplyRow({ form, apply, subject, actions, children }: ApplyRowProps) {
  return (
    <>
      {!apply.busy && <ChangedElsewhere form={form} subject={subject} />}
      <ErrorNotice error={apply.error} />
      <div className="row">
        <Button type="submit" variant="primary" busy={apply.busy} disabled={form.conflicts.length > 0}>
          Apply
        </Button>
        {actions}
        {form.dirty && <Button onClick={form.discard}>Discard</Button>}
        {children}
      </div>
    </>
  );
}
