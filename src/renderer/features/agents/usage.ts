import type { AgentUsage } from '../../../model/agents/agent.ts';
import { api } from '../../app/api.ts';
import { useStream } from '../../app/use-query.ts';

/** The CPU, memory and traffic of each agent, renewed every second. The host measures only while this is in use. */
export function useUsage(): Record<string, AgentUsage | undefined> {
  const { data } = useStream<Record<string, AgentUsage>>(
    (options) => api.agents.usage(undefined, options),
    [],
  );
  return data ?? {};
}

export const formatCpu = (percent: number): string => `${Math.round(percent)}%`;

export const formatRate = (perSecond: number): string =>
  `${perSecond.toFixed(perSecond > 0 && perSecond < 10 ? 1 : 0)}/s`;
