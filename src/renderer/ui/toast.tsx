import { X } from 'lucide-react';
import { create } from 'zustand';
import { describeError, type ErrorInfo, errorInfo } from '../../base/errors.ts';
import type { Tone } from './badge.tsx';
import { Button, IconButton } from './button.tsx';
import { Prose, toneIcons } from './notice.tsx';

interface Toast {
  text: string;
  tone: Tone;
  action?: { label: string; run(): unknown };
}

const SHOWN_MS = 5000;
const MOST = 3;

const useToasts = create<{ toasts: Toast[] }>(() => ({ toasts: [] }));

function dismiss(gone: Toast): void {
  useToasts.setState(({ toasts }) => ({ toasts: toasts.filter((each) => each !== gone) }));
}

function show(added: Toast): Toast {
  useToasts.setState(({ toasts }) => ({
    toasts: [...toasts.filter(({ text }) => text !== added.text), added].slice(-MOST),
  }));
  return added;
}

/** For what is safe to miss. */
export function toast(text: string, action?: Toast['action']): void {
  setTimeout(dismiss, SHOWN_MS, show({ text, action, tone: 'accent' }));
}

/** For a failure that has no place of its own. It stays until dismissed. */
toast.error = (error: ErrorInfo): void => void show({ text: describeError(error), tone: 'danger' });

/** Runs an action that has no place to show its failure. */
export async function attempt<T>(action: () => T | Promise<T>): Promise<T | undefined> {
  try {
    return await action();
  } catch (error) {
    toast.error(errorInfo(error));
    return undefined;
  }
}

export function Toasts() {
  const toasts = useToasts((state) => state.toasts);
  return (
    <section className="toasts stack" aria-label="Notifications" aria-live="polite">
      {toasts.map((each) => {
        const { text, tone, action } = each;
        const Icon = toneIcons[tone];
        const act = () => {
          dismiss(each);
          void attempt(() => action?.run());
        };
        return (
          <div key={text} className="toast row" data-tone={tone}>
            <Icon />
            <span className="grow">
              <Prose text={text} />
            </span>
            {action && (
              <Button small onClick={act}>
                {action.label}
              </Button>
            )}
            <IconButton small icon={X} label="Dismiss" onClick={() => dismiss(each)} />
          </div>
        );
      })}
    </section>
  );
}
