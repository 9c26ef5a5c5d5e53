import { Bot, CircleX, Square } from 'lucide-react';
import { plural } from '../../../base/format.ts';
import { canStart, isActive, statusError } from '../../../model/agents/agent.ts';
import { api } from '../../app/api.ts';
import { runCommand } from '../../app/commands.ts';
import { showView } from '../../app/navigation.ts';
import { useAgents } from '../../shared/agents.ts';
import { Button, Unprompted } from '../../ui/controls/button.tsx';
import { Notice } from '../../ui/feedback/notice.tsx';
import { showDetails } from './actions.ts';

export function AgentCounts() {
  const agents = useAgents((state) => state.agents);
  const connected = agents.filter(
    ({ status, backlog }) => status.type === 'connected' && backlog?.state !== 'dropped',
  ).length;
  const crashed = agents.filter(({ status }) => status.type === 'crashed');
  const [first] = crashed;
  return (
    <>
      <button type="button" className="status-item" onClick={() => showView('home')}>
        <Bot />
        {connected} connected
      </button>
      {first && (
        <button type="button" className="status-item agents-alarm" onClick={() => showDetails(first.name)}>
          <CircleX />
          {crashed.length} crashed
        </button>
      )}
      <div className="visually-hidden" aria-live="assertive">
        {crashed.map(({ name, status }) => (
          <p key={name}>{`${name} failed: ${statusError(status)?.message}`}</p>
        ))}
      </div>
    </>
  );
}

export function StopAll() {
  const anyActive = useAgents(({ agents }) => agents.some(({ status }) => isActive(status)));
  return (
    anyActive && (
      <button type="button" className="status-item" onClick={() => runCommand('agents.stop-all')}>
        <Square />
        Stop all
      </button>
    )
  );
}

/** Asks whether an agent may travel. It is no dialog, since a peer can prompt it, and a dialog would take the keyboard. */
export function TravelRequests() {
  const agents = useAgents((state) => state.agents);
  return agents.map(({ name, travel }) => {
    const answer = (allow: boolean) => () => api.agents.answerTravel({ name, allow });
    const actions = (
      <Unprompted key={`${travel?.host}:${travel?.port}`}>
        <Button small onClick={answer(true)}>
          Allow
        </Button>
        <Button small variant="primary" onClick={answer(false)}>
          Keep it here
        </Button>
      </Unprompted>
    );
    return (
      travel && (
        <Notice key={name} banner tone="warning" actions={actions}>
          <strong>{name}</strong> asks to travel to <code>{`${travel.host}:${travel.port}`}</code>. Anyone on
          that relay could talk to it, and its messages would no longer show here.
        </Notice>
      )
    );
  });
}

export function RestartOffer() {
  const { agents, wasRunning = [] } = useAgents();
  const names = wasRunning.filter((name) => agents.some((agent) => agent.name === name && canStart(agent)));
  if (names.length === 0) return null;
  const shown = names.length > 4 ? [...names.slice(0, 3), plural(names.length - 3, 'other')] : names;
  const actions = (
    <>
      <Button small variant="primary" onClick={() => api.agents.start({ names })}>
        Start again
      </Button>
      <Button small onClick={() => api.agents.declineRestart()}>
        Leave stopped
      </Button>
    </>
  );
  return (
    <Notice banner actions={actions}>
      <strong>{new Intl.ListFormat('en-GB').format(shown)}</strong> {names.length > 1 ? 'were' : 'was'}{' '}
      running when Conclave last closed.
    </Notice>
  );
}
