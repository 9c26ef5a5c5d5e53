import type { Approval } from '../../../model/approvals.ts';
import { api } from '../../app/api.ts';
import { ApprovalCall } from '../../shared/approval-call.tsx';
import { useApprovals } from '../../shared/approvals.tsx';
import { Button, Unprompted } from '../../ui/controls/button.tsx';
import { Dialog } from '../../ui/dialog.tsx';
import { useAction } from '../../ui/forms/use-action.ts';

function putOff(): void {
  useApprovals.setState(({ waiting }) => ({ postponed: waiting.map(({ id }) => id), reviewing: undefined }));
}

/** No button has the focus, so no stray key answers. */
export default function ApprovalDialog({ approval }: { approval: Approval }) {
  const { id, call, diff, entityId } = approval;
  const answer = useAction((allow: boolean) => api.loom.approve({ id, allow }));
  const cancel = useAction(() => api.loom.cancel({ id: entityId }));
  const footer = (
    <Unprompted>
      {entityId && (
        <Button variant="ghost" onClick={() => cancel.run()}>
          Cancel the run
        </Button>
      )}
      <span className="grow" />
      <Button onClick={() => answer.run(false)}>Deny</Button>
      <Button variant="primary" busy={answer.busy} onClick={() => answer.run(true)}>
        Allow
      </Button>
    </Unprompted>
  );
  return (
    <Dialog
      title={`Allow ${call.gate}?`}
      size={diff ? 'large' : undefined}
      error={answer.error ?? cancel.error}
      footer={footer}
      onClose={putOff}
    >
      <ApprovalCall approval={approval} />
    </Dialog>
  );
}
