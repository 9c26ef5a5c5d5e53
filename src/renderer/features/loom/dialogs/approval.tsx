import { printable } from '../../../../base/printable.ts';
import type { Approval } from '../../../../model/loom/threads.ts';
import { api } from '../../../app/api.ts';
import { Code } from '../../../ui/code.tsx';
import { Button, Unprompted } from '../../../ui/controls/button.tsx';
import { Dialog } from '../../../ui/dialog.tsx';
import { Notice } from '../../../ui/feedback/notice.tsx';
import { useAction } from '../../../ui/forms/use-action.ts';
import { useLoom } from '../store.ts';
import { parsed } from '../transcript/value.tsx';

/** Shows the call whole: what is folded away would be approved unseen. No button has the focus, so no stray key answers. */
export function ApprovalDialog({
  approval: { id, agent, call, diff, changed, entityId },
}: {
  approval: Approval;
}) {
  const answer = useAction((allow: boolean) => api.loom.approve({ id, allow }));
  const cancel = useAction(() => api.loom.cancel({ id: entityId }));
  const putOff = () => useLoom.setState(({ approvals }) => ({ postponed: approvals.map((each) => each.id) }));
  const footer = (
    <Unprompted>
      <Button variant="ghost" onClick={() => cancel.run()}>
        Cancel the run
      </Button>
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
      {changed && (
        <Notice tone="warning">
          Nothing was done. The change is no longer the one that you allowed, so it is shown again.
        </Notice>
      )}
      <p>
        {agent || 'A cast'} is waiting to {diff ? 'make this change' : 'call it with these arguments'}. If you
        deny it, the model is told so and goes on.
      </p>
      <div>
        {diff ? (
          <Code text={printable(diff)} language="diff" />
        ) : (
          <Code text={printable(JSON.stringify(parsed(call.args), null, 2))} language="json" />
        )}
      </div>
    </Dialog>
  );
}
