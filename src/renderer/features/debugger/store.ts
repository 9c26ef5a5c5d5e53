import { create } from 'zustand';
import type { AgentBreakpoint, DebuggerStatus, PausedAgent } from '../../../model/debugger/activity.ts';
import type { Breakpoint } from '../../../model/debugger/trace.ts';
import type { Trail } from '../../../model/debugger/trail.ts';
import { api, subscribe } from '../../app/api.ts';
import { keepIfSame } from '../../app/keep-if-same.ts';
import { setRegion } from '../../app/layout.ts';
import { type Selection, select, useNavigation } from '../../app/navigation.ts';
import { useStream } from '../../app/use-query.ts';
import { attempt } from '../../ui/toast.tsx';

interface DebuggerState extends DebuggerStatus {
  timelineOpen: boolean;
  /** The message that the scrubber is on, while the views show the past. */
  position?: number;
  /** The first message of the stretch to save. */
  stretchStart?: number;
  dialog?: 'scenario' | 'breakpoint';
  savedScenario?: string;
  /** The message whose trail is to be scrolled to, once it has loaded. */
  wantedTrail?: number;
}

export const useDebugger = create<DebuggerState>(() => ({
  tracing: true,
  breakpoints: [],
  paused: [],
  sampled: [],
  timelineOpen: false,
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

export function openDialog(dialog: DebuggerState['dialog']): void {
  useDebugger.setState({ dialog });
}

export function showTrail(id: number, view?: string): void {
  useDebugger.setState({ wantedTrail: id });
  select({ kind: 'message', id }, view);
  setRegion('details', true);
}

/** The paused agent that Step and Continue act on: the one in view if it is paused, else the first. */
export function currentPause(
  paused = useDebugger.getState().paused,
  agent = useNavigation.getState().agent,
): PausedAgent | undefined {
  return paused.find((each) => each.agent === agent) ?? paused[0];
}

/** A gene or a state. */
export type Stop = Extract<Selection, { kind: 'gene' | 'state' }>;

export function breakpointOn(breakpoints: AgentBreakpoint[], stop: Stop): AgentBreakpoint | undefined {
  return breakpoints.find((each) => {
    if (each.agent !== stop.agent || each.type === 'message' || (each.strand ?? stop.strand) !== stop.strand)
      return false;
    return each.type === 'gene'
      ? stop.kind === 'gene' && stop.gene === each.gene
      : stop.kind === 'state' && stop.state === each.state;
  });
}

export function toggleBreakpoint(stop: Stop): Promise<unknown> {
  const set = breakpointOn(useDebugger.getState().breakpoints, stop);
  const { agent, strand } = stop;
  const id = set?.id ?? crypto.randomUUID();
  const breakpoint: Breakpoint =
    stop.kind === 'gene'
      ? { id, type: 'gene', strand, gene: stop.gene }
      : { id, type: 'state', strand, state: stop.state };
  return attempt(() =>
    set?.enabled
      ? api.debugger.removeBreakpoints({ ids: [id] })
      : api.debugger.setBreakpoint({ ...breakpoint, agent }),
  );
}

async function* nothing(): AsyncGenerator<never> {}

/** A message's trail, as it grows. */
export function useTrail(id: number | undefined) {
  return useStream<Trail>(
    async (options) => (id === undefined ? nothing() : api.debugger.watchTrail({ id }, options)),
    [id],
  );
}
