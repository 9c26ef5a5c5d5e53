import { CircleAlert, CircleCheck, Info, LoaderCircle, type LucideIcon, TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import { describePlace, type ErrorInfo } from '../../../base/errors.ts';
import type { Tone } from '../controls/badge.tsx';

export const toneIcons: Record<Tone, LucideIcon> = {
  neutral: Info,
  accent: Info,
  success: CircleCheck,
  warning: TriangleAlert,
  danger: CircleAlert,
};

interface NoticeProps {
  tone?: Tone;
  /** Spans its container, with square corners. */
  banner?: boolean;
  actions?: ReactNode;
  children: ReactNode;
}

export function Notice({ tone = 'neutral', banner, actions, children }: NoticeProps) {
  const Icon = toneIcons[tone];
  return (
    <div
      className="notice"
      data-tone={tone}
      data-banner={banner}
      role={tone === 'danger' ? 'alert' : 'status'}
    >
      <Icon />
      <div className="notice-text">{children}</div>
      {actions}
    </div>
  );
}

/** Shows one of our own messages, with the parts between backticks set as code. */
export function TextWithCode({ text }: { text: string }) {
  return text.split(/`([^`\n]+)`/).map((piece, at) => (at % 2 === 1 ? <code key={at}>{piece}</code> : piece));
}

/** The cause, the place and the fix, shown where the failure happened. Nothing when there is no error. */
export function ErrorNotice({
  error,
  ...rest
}: { error: ErrorInfo | undefined } & Omit<NoticeProps, 'children'>) {
  return (
    error && (
      <Notice tone="danger" {...rest}>
        <p>{error.message}</p>
        {error.where && <p className="mono muted">{describePlace(error.where)}</p>}
        {error.hint && (
          <p className="muted">
            <TextWithCode text={error.hint} />
          </p>
        )}
      </Notice>
    )
  );
}

interface EmptyStateProps {
  icon: LucideIcon;
  title: string;
  /** The next thing to do. */
  actions?: ReactNode;
  children?: ReactNode;
}

export function EmptyState({ icon: Icon, title, actions, children }: EmptyStateProps) {
  return (
    <div className="empty-state">
      <Icon />
      <h2>{title}</h2>
      {children && <p className="muted">{children}</p>}
      {actions && <div className="row wrap">{actions}</div>}
    </div>
  );
}

export function Loading() {
  return <LoaderCircle className="loading spin" role="img" aria-hidden={false} aria-label="Loading" />;
}

/** Stands for a value that has not come: a spinner while it loads, or the reason why it failed. */
export function Pending({ error, banner }: { error: ErrorInfo | undefined; banner?: boolean }) {
  return error ? <ErrorNotice banner={banner} error={error} /> : <Loading />;
}
