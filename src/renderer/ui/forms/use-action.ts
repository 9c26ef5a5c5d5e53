import { useEffect, useRef, useState } from 'react';
import { type ErrorInfo, errorInfo } from '../../../base/errors.ts';
import { toast } from '../feedback/toast.tsx';
import { dropFurtherClicks } from '../gestures.ts';

export interface ActionState<Args extends unknown[]> {
  /** Does nothing while an earlier run is under way. */
  run(...args: Args): Promise<void>;
  busy: boolean;
  error?: ErrorInfo;
}

/** A signal that aborts when the component leaves the page, as when its dialog is closed. */
export function useUnmountSignal(): AbortSignal {
  const [controller] = useState(() => new AbortController());
  useEffect(() => () => controller.abort(), [controller]);
  return controller.signal;
}

/** An action whose progress and failure are shown beside its button, or in a toast once the button is gone. */
export function useAction<Args extends unknown[]>(work: (...args: Args) => unknown): ActionState<Args> {
  const [state, setState] = useState<{ busy: boolean; error?: ErrorInfo }>({ busy: false });
  const running = useRef(false);
  const unmounted = useUnmountSignal();
  async function run(...args: Args): Promise<void> {
    if (running.current) return;
    running.current = true;
    dropFurtherClicks();
    setState({ busy: true });
    try {
      await work(...args);
      setState({ busy: false });
    } catch (error) {
      if (!unmounted.aborted) setState({ busy: false, error: errorInfo(error) });
      else if ((error as Error).name !== 'AbortError') toast.error(errorInfo(error));
    } finally {
      running.current = false;
    }
  }
  return { ...state, run };
}
