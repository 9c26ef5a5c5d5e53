import { create } from 'zustand';
import { describeError, type ErrorInfo, errorInfo } from '../../../base/errors.ts';
import type { Tone } from '../controls/badge.tsx';

interface Toast {
  text: string;
  tone: Tone;
  action?: { label: string; run(): unknown };
}

const SHOWN_MS = 5000;
const SHOWN_WITH_ACTION_MS = 15_000;
const MAX_SHOWN = 3;

export const useToasts = create<{ toasts: Toast[] }>(() => ({ toasts: [] }));

export function dismissToast(gone: Toast): void {
  useToasts.setState(({ toasts }) => ({ toasts: toasts.filter((each) => each !== gone) }));
}

function show(added: Toast): Toast {
  useToasts.setState(({ toasts }) => ({
    toasts: [...toasts.filter(({ text }) => text !== added.text), added].slice(-MAX_SHOWN),
  }));
  return added;
}

/** Shows a passing notice. Use it only for what is safe to miss. */
export function toast(text: string, action?: Toast['action']): void {
  setTimeout(dismissToast, action ? SHOWN_WITH_ACTION_MS : SHOWN_MS, show({ text, action, tone: 'accent' }));
}

/** Shows a failure that has no other place in the window. It stays until it is dismissed. */
toast.error = (error: ErrorInfo): void => void show({ text: describeError(error), tone: 'danger' });

/** Runs an action, and shows what it throws in a toast. */
export async function attempt<T>(action: () => T | Promise<T>): Promise<T | undefined> {
  try {
    return await action();
  } catch (error) {
    toast.error(errorInfo(error));
    return undefined;
  }
}
