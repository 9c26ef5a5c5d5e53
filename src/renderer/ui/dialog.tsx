import { X } from 'lucide-react';
import { Dialog as Radix } from 'radix-ui';
import { type ReactNode, useEffect, useState } from 'react';
import type { ErrorInfo } from '../../base/errors.ts';
import { Button, IconButton } from './controls/button.tsx';
import { ErrorNotice } from './feedback/notice.tsx';
import { ChangedElsewhere } from './forms/changed-elsewhere.tsx';
import { submitWith } from './forms/submit.ts';
import { useAction, useUnmountSignal } from './forms/use-action.ts';
import type { FormStatus } from './forms/use-form.ts';

interface DialogProps {
  title: string;
  size?: 'large' | 'full';
  /** The body has no padding and does not scroll. */
  flush?: boolean;
  /** Like `flush`, and the header is hidden too. */
  bare?: boolean;
  /** Shown above the footer, where scrolling cannot hide it. */
  error?: ErrorInfo;
  footer?: ReactNode;
  onClose(): void;
  onSubmit?(): void;
  children: ReactNode;
}

/** A modal dialog. It is open for as long as it is rendered. */
export function Dialog(props: DialogProps) {
  const { title, size, flush, bare, error, footer, onClose, onSubmit, children } = props;
  useFocusReturn();
  const content = (
    <>
      <div className={`dialog-body ${flush || bare ? 'fill' : 'stack scroll padded'}`}>{children}</div>
      <ErrorNotice banner error={error} />
      {footer && <div className="dialog-footer">{footer}</div>}
    </>
  );
  return (
    <Radix.Root open onOpenChange={onClose}>
      <Radix.Portal>
        <Radix.Overlay className="backdrop" />
        <Radix.Content
          className="dialog"
          data-size={size}
          aria-describedby={undefined}
          onOpenAutoFocus={focusFirstField}
          // A stray click must not throw away what was typed.
          onInteractOutside={(event) =>
            (footer || (event.target as Element).closest('.toasts')) && event.preventDefault()
          }
          // In an editor, Escape closes its suggestions.
          onEscapeKeyDown={(event) =>
            (event.target as Element).closest('.monaco-editor') && event.preventDefault()
          }
        >
          <div className={bare ? 'visually-hidden' : 'dialog-header'}>
            <Radix.Title className="grow truncate">{title}</Radix.Title>
            {!bare && <IconButton icon={X} label="Close" onClick={onClose} />}
          </div>
          {onSubmit ? <form onSubmit={submitWith(onSubmit)}>{content}</form> : content}
        </Radix.Content>
      </Radix.Portal>
    </Radix.Root>
  );
}

/** Gives the focus back to where it was before the dialog. Radix does so only for a trigger of its own. */
function useFocusReturn(): void {
  const [opener] = useState(() => document.activeElement);
  useEffect(
    () => () => {
      // What the dialog did may have put the focus somewhere on purpose.
      if (document.activeElement === document.body && opener instanceof HTMLElement)
        opener.focus({ preventScroll: true });
    },
    [opener],
  );
}

function focusFirstField(event: Event): void {
  const dialog = event.target as HTMLElement;
  event.preventDefault();
  (dialog.querySelector<HTMLElement>(':is(input, textarea, select):enabled') ?? dialog).focus();
}

interface FormDialogProps extends Pick<DialogProps, 'title' | 'size' | 'onClose' | 'children'> {
  /** The label of the button that submits. */
  verb: string;
  danger?: boolean;
  disabled?: boolean;
  /** Its edits are dropped by Cancel or once `action` succeeds. Any other way out keeps them for next time. */
  form?: FormStatus;
  /** Says that `action` stops, and leaves nothing done, when its signal aborts. */
  cancellable?: boolean;
  /** More buttons, at the left of the footer. */
  extraActions?: ReactNode;
  /** The dialog closes when this succeeds, and shows what it throws. The signal aborts when it closes. */
  action(options: { signal: AbortSignal }): unknown;
}

export function FormDialog(props: FormDialogProps) {
  const { verb, danger, disabled, form, cancellable, extraActions, action, children, ...dialog } = props;
  const signal = useUnmountSignal();
  const submit = useAction(async () => {
    await (form ? form.submit(() => action({ signal })) : action({ signal }));
    // By now `onClose` could close another dialog that has taken this one's place.
    if (!signal.aborted) dialog.onClose();
  });
  function cancel(): void {
    form?.reset();
    dialog.onClose();
  }
  const footer = (
    <>
      {extraActions}
      <span className="grow small muted">{form?.restored && 'Kept from when you last left it.'}</span>
      {submit.busy && !cancellable ? (
        <Button title="It has begun, and goes on without this dialog." onClick={dialog.onClose}>
          Hide
        </Button>
      ) : (
        <Button onClick={cancel}>Cancel</Button>
      )}
      <Button
        type="submit"
        variant={danger ? 'danger' : 'primary'}
        busy={submit.busy}
        disabled={disabled || Boolean(form?.conflicts.length)}
      >
        {verb}
      </Button>
    </>
  );
  return (
    <Dialog {...dialog} error={submit.error} footer={footer} onSubmit={submit.run}>
      {form && !submit.busy && <ChangedElsewhere form={form} />}
      {children}
    </Dialog>
  );
}
