import { CircleStop, LoaderCircle } from 'lucide-react';
import type { ReactNode } from 'react';

interface WorkStatusProps {
  /** Says what is running. */
  children: ReactNode;
  onShow(): void;
  /** The name of the Cancel button for a screen reader, since the status bar may have several. */
  cancelLabel: string;
  onCancel(): void;
}

/** The status bar's two items for work that is under way: one shows it, and the other cancels it. */
export function WorkStatus({ children, onShow, cancelLabel, onCancel }: WorkStatusProps) {
  return (
    <>
      <button type="button" className="status-item" onClick={() => onShow()}>
        <LoaderCircle className="spin" />
        {children}
      </button>
      <button type="button" className="status-item" aria-label={cancelLabel} onClick={() => onCancel()}>
        <CircleStop />
        Cancel
      </button>
    </>
  );
}
