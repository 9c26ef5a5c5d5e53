import Elk from 'elkjs/lib/elk-api';
// Copied rather than bundled, since its licence (EPL-2.0) is simplest to keep with the file unmodified.
import workerUrl from 'elkjs/lib/elk-worker.min.js?url';
import { useEffect, useEffectEvent, useState } from 'react';
import { type ErrorInfo, errorInfo } from '../../../base/errors.ts';
import type { LayoutEngine } from './layered.ts';

let shared: LayoutEngine | undefined;

/** ELK in a worker, so that a layout never blocks input. It starts on first use. */
export const layoutEngine: LayoutEngine = {
  layout(graph, options) {
    shared ??= new Elk({ workerFactory: () => new Worker(workerUrl), algorithms: ['layered'] });
    return shared.layout(graph, options);
  },
};

/**
 * Runs `place` again only when `key` changes, and keeps the last result on show meanwhile.
 * Put in `key` all that decides positions, and nothing else.
 */
export function useGraphLayout<Result>(
  key: string,
  place: (engine: LayoutEngine) => Promise<Result>,
): { layout?: Result; error?: ErrorInfo } {
  const [state, setState] = useState<{ layout?: Result; error?: ErrorInfo }>({});
  const run = useEffectEvent(() => place(layoutEngine));
  // `key` is the only dependency, since it covers all that `place` reads.
  useEffect(() => {
    let current = true;
    run().then(
      (layout) => current && setState({ layout }),
      (error) =>
        current &&
        setState({
          error: {
            code: 'layout_failed',
            message: `The graph could not be laid out: ${errorInfo(error).message}`,
          },
        }),
    );
    return () => {
      current = false;
    };
  }, [key]);
  return state;
}
