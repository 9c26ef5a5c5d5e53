import { useState } from 'react';
import { type ErrorInfo, errorInfo } from '../../base/errors.ts';

export interface Action<Args extends unknown[]> {
  run(...args: Args): Promise<void>;
  busy: boolean;
  error?: ErrorInfo;
}

/** An action whose progress and failure are shown beside its button. */
export function useAction<Args extends unknown[]>(work: (...args: Args) => unknown): Action<Args> {
  const [state, setState] = useState<{ busy: boolean; error?: ErrorInfo }>({ busy: false });
  async function run(...args: Args): Promise<void> {
    setState({ busy: true });
    try {
      await work(...args);
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, error: errorInfo(error) });
    }
  }
  return { ...state, run };
}
