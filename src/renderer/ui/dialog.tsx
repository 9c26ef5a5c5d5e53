import { X } from 'lucide-react';
import { Dialog as Radix } from 'radix-ui';
import type { ReactNode } from 'react';
import type { ErrorInfo } from '../../base/errors.ts';
import { Button, IconButton } from './button.tsx';
import { ErrorNotice } from './notice.tsx';
import { useAction } from './use-action.ts';

interface DialogProps {
  title: string;
  size?: 'large' | 'full';
  /** The body has no padding and does not scroll. */
  flush?: boolean;
  /** No header either. */
  bare?: boolean;
  /** Shown above the footer, where scrolling cannot hide it. */
  error?: ErrorInfo;
  footer?: ReactNode;
  onClose(): void;
  onSubmit?(): void;
  children: ReactNode;
}

/** Open for as long as it is rendered. */
export function Dialog(props: DialogProps) {
  const { title, size, flush, bare, error, footer, onClose, onSubmit, children } = props;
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
          onInteractOutside={(event) => footer && event.preventDefault()}
          // In an editor, Escape closes its suggestions.
          onEscapeKeyDown={(event) =>
            (event.target as Element).closest('.monaco-editor') && event.preventDefault()
          }
        >
          <div className={bare ? 'visually-hidden' : 'dialog-header'}>
            <Radix.Title className="grow truncate">{title}</Radix.Title>
            {!bare && <IconButton icon={X} label="Close" onClick={onClose} />}
          </div>
          {onSubmit ? (
            <form
              onSubmit={(event) => {
                event.preventDefault();
                onSubmit();
              }}
            >
              {content}
            </form>
          ) : (
            content
          )}
        </Radix.Content>
      </Radix.Portal>
    </Radix.Root>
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
  /** The dialog closes when this succeeds, and shows what it throws. */
  action(): unknown;
}

export function FormDialog({ verb, danger, disabled, action, children, ...dialog }: FormDialogProps) {
  const submit = useAction(async () => {
    await action();
    dialog.onClose();
  });
  const footer = (
    <>
      <Button onClick={dialog.onClose}>Cancel</Button>
      <Button type="submit" variant={danger ? 'danger' : 'primary'} busy={submit.busy} disabled={disabled}>
        {verb}
      </Button>
    </>
  );
  return (
    <Dialog {...dialog} error={submit.error} footer={footer} onSubmit={submit.run}>
      {children}
    </Dialog>
  );
}
