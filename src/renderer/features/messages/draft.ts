import { create } from 'zustand';
import { errorInfo } from '../../../base/errors.ts';
import { MASK } from '../../../base/mask.ts';
import { parseJson } from '../../../base/text.ts';
import { payloadText, readablePayload } from '../../../model/messages/payload.ts';
import { api } from '../../app/api.ts';
import { showView } from '../../app/navigation.ts';
import { attempt } from '../../ui/toast.tsx';

export interface Draft {
  text: string;
  /** The text is the very line, not a payload to wrap. */
  raw: boolean;
}

/** What is in the composer. `calls` rises each time the composer should take the focus. */
export const useDraft = create<Draft & { calls: number }>(() => ({ text: '', raw: false, calls: 0 }));

/** The draft that would send `content` again. */
export function draftOf(content: string): Draft {
  const text = readablePayload(content);
  // Bare NaN is not JSON, so such a payload can only be sent again as the line it was.
  return payloadText(content) !== content && !faultOf({ text, raw: false })
    ? { text, raw: false }
    : { text: payloadText(content) === content ? text : content, raw: true };
}

/** Why a draft cannot be sent. */
export function faultOf({ text, raw }: Draft): string | undefined {
  if (raw) return text.includes('\n') ? 'A raw line cannot have a line break.' : undefined;
  try {
    if (text.trim()) parseJson(text, 'message');
    return undefined;
  } catch (error) {
    const { message, where } = errorInfo(error);
    const place = text.includes('\n') ? `Line ${where?.line}: ` : '';
    return `${place}${message}${/^\s*[[{"]/.test(text) ? '' : ' Put plain text in double quotes.'}`;
  }
}

export const MASK_WARNING = `${MASK} stands for a masked secret, and would be sent as it is written.`;

export function compose(draft?: Draft): void {
  showView('messages');
  useDraft.setState(({ calls }) => ({ ...draft, calls: calls + 1 }));
}

export function editAndResend(id: number): Promise<void> {
  return attempt(async () => compose(draftOf((await api.messages.get({ id })).content)));
}
