import { FileCode, RotateCw, SquareTerminal } from 'lucide-react';
import { formatBytes, formatTime, plural } from '../../../base/format.ts';
import { type AgentInfo, statusError } from '../../../model/agents/agent.ts';
import { describeExit } from '../../../model/agents/status-text.ts';
import type { Selection } from '../../app/navigation.ts';
import { kindNames, Status, Uptime } from '../../shared/agent-status.tsx';
import { useAgent } from '../../shared/agents.ts';
import { AgentName } from '../../ui/agent-name.tsx';
import { Button } from '../../ui/controls/button.tsx';
import { Facts, Section } from '../../ui/section.tsx';
import { openFile, restartAgent, showTerminal } from './actions.ts';
import { LaunchSettings } from './launch/launch-form.tsx';
import { Problem, RunWarnings } from './problem.tsx';
import { AgentSecrets } from './secrets/agent-secrets.tsx';
import { AgentMenu } from './sidebar/agent-menu.tsx';
import { StartStop } from './sidebar/start-stop.tsx';
import { formatCpu, formatRate, useUsage } from './usage.ts';

const useSelectedAgent = (selection: Selection) =>
  useAgent(selection.kind === 'agent' ? selection.agent : undefined);

export function AgentSummary({ selection }: { selection: Selection }) {
  const agent = useSelectedAgent(selection);
  if (!agent) return null;
  const { name, status, run, lastError } = agent;
  const error = statusError(status) ?? agent.problem;
  return (
    <Section
      title={<AgentName name={name} />}
      actions={
        <>
          <AgentMenu agent={agent} />
          <StartStop agent={agent} />
        </>
      }
    >
      {agent.description && <p className="muted">{agent.description}</p>}
      {error && <Problem agent={agent} error={error} />}
      <RunWarnings agent={agent} />
      {agent.notRecorded?.map((notice) => (
        <Problem key={notice.message} tone="warning" agent={agent} error={notice} />
      ))}
      {run && <Usage name={name} />}
      <Facts facts={factsOf(agent)} />
      {lastError && (
        <>
          <p className="small muted">
            {plural(lastError.count, 'handler error')}, the last at {formatTime(lastError.at)}
          </p>
          <Problem tone="warning" agent={agent} error={lastError.error} />
        </>
      )}
      <div className="row wrap">
        <Button small icon={SquareTerminal} onClick={() => showTerminal(name)}>
          Terminal
        </Button>
        <Button small icon={FileCode} onClick={() => openFile(name)}>
          Files
        </Button>
        {run && (
          <Button small icon={RotateCw} onClick={() => restartAgent(name)}>
            Restart
          </Button>
        )}
      </div>
    </Section>
  );
}

export function AgentSettings({ selection }: { selection: Selection }) {
  const agent = useSelectedAgent(selection);
  return (
    agent && (
      <>
        <LaunchSettings agent={agent} />
        <AgentSecrets agent={agent} />
      </>
    )
  );
}

function factsOf(agent: AgentInfo) {
  const { status, run, kind, restarts, states } = agent;
  return {
    Status: <Status agent={agent} />,
    Step: status.type === 'installing' && status.step,
    Reason: status.type === 'retrying' && status.reason,
    'Ended with': status.type === 'crashed' && status.exit && describeExit(status.exit),
    State: states?.length ? states.join(', ') : undefined,
    Uptime: run && <Uptime since={run.startedAt} />,
    Restarts:
      restarts > 0 && `${restarts}${status.type === 'crashed' && status.crashLoop ? ', then given up' : ''}`,
    Relay: status.type === 'connected' && status.relay,
    Process: run?.pid,
    Kind: kind && kindNames[kind],
    [agent.linked ? 'Linked to' : 'Project']: agent.root && (
      <span className="mono agents-command">{agent.root}</span>
    ),
    'Came from': agent.untrusted,
  };
}

function Usage({ name }: { name: string }) {
  const usage = useUsage()[name];
  const figures = {
    CPU: usage && formatCpu(usage.cpu),
    Memory: usage && formatBytes(usage.memoryBytes),
    Sent: usage && formatRate(usage.sent),
    Received: usage && formatRate(usage.received),
  };
  return (
    <dl className="agents-usage">
      {Object.entries(figures).map(([label, value]) => (
        <div key={label}>
          <dt className="small muted">{label}</dt>
          <dd className="numeric">{value ?? '–'}</dd>
        </div>
      ))}
    </dl>
  );
}
