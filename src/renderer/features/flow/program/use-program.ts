import { useEffect, useState } from 'react';
import type { ErrorInfo } from '../../../../base/errors.ts';
import type { ProgramGraph } from '../../../../model/loom/program-graph.ts';
import { api, subscribe } from '../../../app/api.ts';

/** What a program's spans or calls show it doing. It keeps its last value while not `awake`. */
export function useProgramGraph(agent: string, awake: boolean): { graph?: ProgramGraph; error?: ErrorInfo } {
  const [state, setState] = useState<{ graph?: ProgramGraph; error?: ErrorInfo }>({});
  useEffect(() => {
    if (!awake) return;
    return subscribe(
      (options) => api.spans.watchGraph({ agent }, options),
      (graph) => setState({ graph }),
      (error) => setState({ error }),
    );
  }, [agent, awake]);
  return state;
}

/** The names of the programs that have sent spans. */
export function useSenders(awake: boolean): string[] {
  const [senders, setSenders] = useState<string[]>([]);
  useEffect(() => {
    if (awake) return subscribe((options) => api.spans.watchSenders(undefined, options), setSenders);
  }, [awake]);
  return senders;
}
