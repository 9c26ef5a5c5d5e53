import { create } from 'zustand';
import type { AgentBreakpoint, DebuggerStatus } from '../../model/debugger/activity.ts';
import type { Breakpoint } from '../../model/debugger/trace.ts';
import type { Trail } from '../../model/debugger/trail.ts';
import { api, subscribe } from '../app/api.ts';
import { keepIfSame } from '../app/keep-if-same.ts';
import type { Selection } from '../app/navigation.ts';
import { useStream } from '../app/use-query.ts';
import { attempt } from '../ui/feedback/toast.tsx';

/** The host's breakpoints and paused agents, live. */
export const useDebugger = create<DebuggerStatus>(() => ({
  tracing: true,
  breakpoints: [],
  paused: [],
  sampled: [],
}));

export function followDebugger(): void {
  subscribe(
    (options) => api.debugger.watch(undefined, options),
    (status) =>
      useDebugger.setState(({ breakpoints, paused, sampled }) => ({
        ...status,
        breakpoints: keepIfSame(breakpoints, status.breakpoints),
        paused: keepIfSame(paused, status.paused),
        sampled: keepIfSame(sampled, status.sampled),
      })),
  );
}

/** A gene or a state. */
export type BreakpointTarget = Extract<Selection, { kind: 'gene' | 'state' }>;

export function breakpointOn(
  breakpoints: AgentBreakpoint[],
  target: BreakpointTarget,
): AgentBreakpoint | undefined {
  return breakpoints.find((each) => {
    if (
      each.agent !== target.agent ||
      each.type === 'message' ||
      (each.strand ?? target.strand) !== target.strand
    )
      return false;
    return each.type === 'gene'
      ? target.kind === 'gene' && target.gene === each.gene
      : target.kind === 'state' && target.state === each.state;
  });
}

export function toggleBreakpoint(target: BreakpointTarget): Promise<unknown> {
  const set = breakpointOn(useDebugger.getState().breakpoints, target);
  const { agent, strand } = target;
  const id = set?.id ?? crypto.randomUUID();
  const breakpoint: Breakpoint =
    target.kind === 'gene'
      ? { id, type: 'gene', strand, gene: target.gene }
      : { id, type: 'state', strand, state: target.state };
  return attempt(() =>
    set?.enabled
      ? api.debugger.removeBreakpoints({ ids: [id] })
      : api.debugger.setBreakpoint({ ...breakpoint, agent }),
  );
}

/** A message's trail, as it grows. */
export function useTrail(id: number | undefined) {
  return useStream<Trail>(id !== undefined && ((options) => api.debugger.watchTrail({ id }, options)), [id]);
}
