import type { FormEvent, KeyboardEvent } from 'react';

/** A form's `onSubmit`, which runs `action` in place of leaving the page. */
export const submitWith =
  (action: () => unknown) =>
  (event: FormEvent): void => {
    event.preventDefault();
    // React passes events up through portals, so a dialog's form would also submit the form around it.
    event.stopPropagation();
    action();
  };

/** A text area's `onKeyDown`. Enter runs `action`, and Shift+Enter or an input method's Enter stays in the text. */
export const onEnter =
  (action: (field: HTMLTextAreaElement) => unknown) =>
  (event: KeyboardEvent<HTMLTextAreaElement>): void => {
    if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return;
    event.preventDefault();
    action(event.currentTarget);
  };
