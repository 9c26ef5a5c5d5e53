import { select } from '../../../app/navigation.ts';

/** Opens a turn in the loom, or a message's details and trail beside the view in front. */
export function inspect({ turnId, messageId }: { turnId?: string; messageId?: number }): void {
  if (turnId !== undefined) select({ kind: 'turn', id: turnId }, 'loom');
  else if (messageId !== undefined) select({ kind: 'message', id: messageId });
}
