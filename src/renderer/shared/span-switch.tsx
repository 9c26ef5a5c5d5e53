import { Telescope } from 'lucide-react';
import type { AgentInfo } from '../../model/agents/agent.ts';
import { api } from '../app/api.ts';
import { IconButton } from '../ui/controls/button.tsx';

export const switchSpans = ({ name }: AgentInfo, instrument: boolean) =>
  api.agents.config.change({ name, instrument });

/** On an agent's row. While it is off it shows only with the row's menu. */
export function SpanSwitch({ agent }: { agent: AgentInfo }) {
  const on = agent.instrument === true;
  return (
    <IconButton
      icon={Telescope}
      label={`Spans of ${agent.name}: its agents, nodes and tool times`}
      pressed={on}
      data-menu={on ? undefined : true}
      onClick={() => switchSpans(agent, !on)}
    />
  );
}
