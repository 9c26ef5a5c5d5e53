import { Play, Square } from 'lucide-react';
import { type AgentInfo, isActive } from '../../../../model/agents/agent.ts';
import { IconButton } from '../../../ui/controls/button.tsx';
import { startAgents, stopAgents } from '../actions.ts';

export function StartStop({ agent: { name, status } }: { agent: AgentInfo }) {
  const active = isActive(status);
  return (
    <IconButton
      icon={active ? Square : Play}
      label={`${active ? 'Stop' : 'Start'} ${name}`}
      data-run={active ? 'stop' : 'start'}
      disabled={status.type === 'broken'}
      onClick={() => (active ? stopAgents : startAgents)([name])}
    />
  );
}
