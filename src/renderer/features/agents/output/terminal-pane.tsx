import { Play, SquareTerminal } from 'lucide-react';
import { lazy } from 'react';
import { isActive } from '../../../../model/agents/agent.ts';
import { focusAgent, useNavigation } from '../../../app/navigation.ts';
import { Status } from '../../../shared/agent-status.tsx';
import { useAgents } from '../../../shared/agents.ts';
import { AgentName } from '../../../ui/agent-name.tsx';
import { Button } from '../../../ui/controls/button.tsx';
import { startAgents } from '../actions.ts';

const Terminal = lazy(() => import('./terminal.tsx'));

/** The current agent's terminal, beside a list of the others that have one. */
export function TerminalPane() {
  const agents = useAgents((state) => state.agents);
  const wanted = useNavigation((place) => place.agent);
  const listed = agents.filter(
    ({ name, status }) => name === wanted || (status.type !== 'stopped' && status.type !== 'broken'),
  );
  const current = listed.find(({ name }) => name === wanted) ?? listed[0];
  if (!current) {
    return (
      <p className="agents-blank row muted">
        <SquareTerminal /> Start or pick an agent to see its output and type to it.
      </p>
    );
  }
  return (
    <div className="agents-terminal-pane">
      <section className="fill" aria-label={`Terminal of ${current.name}`}>
        <Terminal key={current.name} name={current.name} />
        {!isActive(current.status) && current.status.type !== 'broken' && (
          <div className="agents-terminal-start">
            <Button small icon={Play} onClick={() => startAgents([current.name])}>
              Start
            </Button>
          </div>
        )}
      </section>
      <nav className="agents-terminal-list" aria-label="Terminals">
        {listed.map((agent) => (
          <button
            key={agent.name}
            type="button"
            className="list-row small"
            aria-current={agent === current}
            onClick={() => focusAgent(agent.name)}
          >
            <span className="grow row">
              <AgentName name={agent.name} />
            </span>
            <Status iconOnly agent={agent} />
          </button>
        ))}
      </nav>
    </div>
  );
}
