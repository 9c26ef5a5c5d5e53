import { useRef } from 'react';
import type { AgentInfo } from '../../../model/agents/agent.ts';
import type { FlowActivity } from '../../../model/debugger/activity.ts';
import { api } from '../../app/api.ts';
import { keepIfSame } from '../../app/keep-if-same.ts';
import { useNavigation } from '../../app/navigation.ts';
import { useQuery, useStream } from '../../app/use-query.ts';
import { useOnReturn } from '../../ui/use-on-return.ts';

/** What an agent is doing, or was at the replayed moment. It keeps its last value while not `active`. */
export function useActivity(agent: string, key?: string, active = true): FlowActivity | undefined {
  const at = useNavigation((place) => place.replayTime);
  async function* past(options: { signal: AbortSignal }) {
    yield await api.debugger.activity({ agent, key, at }, options);
  }
  const { data, error } = useStream<FlowActivity>(
    active &&
      (async (options) =>
        at === undefined ? api.debugger.watchActivity({ agent, key }, options) : past(options)),
    [agent, key, at, active],
    { keep: true },
  );
  // An agent that has been removed has no activity, which is no failure.
  return error ? undefined : data;
}

/** An agent's genes: as it reported them, as its source has them, or as they were in the replayed run. */
export function useShape(
  { name: agent, status, run: process }: AgentInfo,
  activity?: FlowActivity,
  active = true,
) {
  const run = useNavigation(({ replayTime }) => (replayTime === undefined ? undefined : activity?.run));
  const answer = useQuery(
    (options) => api.debugger.shape({ agent, run }, options),
    // Coming back to the view reads the source again, since it may have been edited.
    [agent, run, process?.id, status.type, active],
  );
  useOnReturn(answer.reload);
  const kept = useRef(answer.data);
  kept.current = keepIfSame(kept.current, answer.data);
  return { ...answer, data: kept.current };
}
