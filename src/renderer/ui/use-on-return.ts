import { useEffect } from 'react';

/** Calls `reload` when the user comes back to the window, as from another editor. */
export function useOnReturn(reload: () => void): void {
  useEffect(() => {
    window.addEventListener('focus', reload);
    return () => window.removeEventListener('focus', reload);
  }, [reload]);
}
