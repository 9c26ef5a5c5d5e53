import { create } from 'zustand';
import { errorInfo } from '../../../base/errors.ts';
import { MASK } from '../../../base/mask.ts';
import { parseJson } from '../../../base/text.ts';
import { payloadText, readablePayload } from '../../../model/messages/payload.ts';
import { api } from '../../app/api.ts';
import { showView } from '../../app/navigation.ts';
import { attempt } from '../../ui/feedback/toast.tsx';

export interface MessageDraft {
  text: string;
  /** The text is the very line, not a payload to wrap. */
  raw: boolean;
}

interface ComposerState extends MessageDraft {
  /** Rises each time the composer should take the focus. */
  focusRequests: number;
  /** The text as it was loaded from the history. While it is unchanged, replacing it loses nothing. */
  loaded?: string;
  /** Unsent texts that a loaded message has taken the place of. */
  setAside: MessageDraft[];
}

/** What is in the composer. It may hold a secret, so it stays in memory. */
export const useDraft = create<ComposerState>(() => ({
  text: '',
  raw: false,
  focusRequests: 0,
  setAside: [],
}));

/** Puts an earlier message in the composer. Text that the user has typed there is set aside, not lost. */
export function loadDraft(draft: MessageDraft): void {
  useDraft.setState(({ text, raw, loaded, setAside }) => ({
    ...draft,
    loaded: draft.text,
    setAside: text.trim() && text !== loaded && text !== draft.text ? [...setAside, { text, raw }] : setAside,
  }));
}

/** Brings back the text that was last set aside. */
export function restoreSetAside(): void {
  const { setAside } = useDraft.getState();
  const draft = setAside.at(-1);
  if (!draft) return;
  useDraft.setState({ setAside: setAside.slice(0, -1) });
  loadDraft(draft);
  useDraft.setState({ loaded: undefined });
}

/** The draft that would send `content` again. */
export function draftOf(content: string): MessageDraft {
  const text = readablePayload(content);
  // Bare NaN is not JSON, so such a payload can only be sent again as the line it was.
  return payloadText(content) !== content && !faultOf({ text, raw: false })
    ? { text, raw: false }
    : { text: payloadText(content) === content ? text : content, raw: true };
}

/** Why a draft cannot be sent. */
export function faultOf({ text, raw }: MessageDraft): string | undefined {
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

export function compose(draft?: MessageDraft): void {
  showView('messages');
  if (draft) loadDraft(draft);
  useDraft.setState(({ focusRequests }) => ({ focusRequests: focusRequests + 1 }));
}

export function editAndResend(id: number): Promise<void> {
  return attempt(async () => compose(draftOf((await api.messages.get({ id })).content)));
}
