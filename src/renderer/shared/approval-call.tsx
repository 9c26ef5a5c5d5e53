import { parseExact } from '../../base/exact-json.ts';
import { printable } from '../../base/printable.ts';
import type { Approval } from '../../model/approvals.ts';
import { Code } from '../ui/code.tsx';
import { Notice } from '../ui/feedback/notice.tsx';

/** Arguments are a model's own text, which may not be JSON. */
function indentJson(text: string): string {
  try {
    return JSON.stringify(parseExact(text), null, 2);
  } catch {
    return text;
  }
}

/** Shows the call whole: what is folded away would be approved unseen. */
export function ApprovalCall({ approval: { agent, call, diff, changed, entityId } }: { approval: Approval }) {
  return (
    <>
      {changed && (
        <Notice tone="warning">
          Nothing was done. The change is no longer the one that you allowed, so it is shown again.
        </Notice>
      )}
      <p>
        {agent || 'The model'} is waiting to {diff ? 'make this change' : 'call it with these arguments'}. If
        you deny it, the {entityId ? 'model' : 'agent'} is told so and goes on.
      </p>
      <div>
        <Code text={printable(diff ?? indentJson(call.args))} language={diff ? 'diff' : 'json'} />
      </div>
    </>
  );
}
