import type { RequestReport } from '../../../../model/requests/request.ts';
import { select, selectedMessage, useNavigation } from '../../../app/navigation.ts';
import { Waterfall } from '../../../shared/request/waterfall.tsx';

/** Opens a turn in the loom, or a message's details and trail beside the view in front. */
export function inspect({ turnId, messageId }: { turnId?: string; messageId?: number }): void {
  if (turnId !== undefined) select({ kind: 'turn', id: turnId }, 'loom');
  else if (messageId !== undefined) select({ kind: 'message', id: messageId });
}

/** The waterfall of one of the workspace's requests, whose steps open its turns and messages. */
export function RequestWaterfall(props: { report: RequestReport; compact?: boolean }) {
  return <Waterfall {...props} selected={useNavigation(selectedMessage)} onPick={inspect} />;
}
