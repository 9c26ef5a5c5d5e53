import { EyeOff, RotateCw, TriangleAlert } from 'lucide-react';
import { memo } from 'react';
import { plural } from '../../../../base/format.ts';
import { type AgentInfo, isPlainProgram, statusError } from '../../../../model/agents/agent.ts';
import { describeExit } from '../../../../model/agents/status-text.ts';
import { select, useNavigation } from '../../../app/navigation.ts';
import { Countdown, kindNames, Status, Uptime } from '../../../shared/agent-status.tsx';
import { BudgetProblem } from '../../../shared/budget.tsx';
import { SpanSwitch } from '../../../shared/span-switch.tsx';
import { AgentName } from '../../../ui/agent-name.tsx';
import { Problem, RunWarnings } from '../problem.tsx';
import { AgentMenu } from './agent-menu.tsx';
import { StartStop } from './start-stop.tsx';

export const AgentRow = memo(function AgentRow({ agent }: { agent: AgentInfo }) {
  const { name, status, run, restarts, lastError, notRecorded } = agent;
  const current = useNavigation((place) => place.agent === name);
  const error = statusError(status) ?? agent.problem;
  return (
    <li
      className="agents-row"
      aria-label={name}
      data-current={current}
      draggable
      onDragStart={({ dataTransfer }) => dataTransfer.setData('application/x-conclave-agent', agent.agent)}
    >
      <div className="agents-row-head">
        <button
          type="button"
          className="agents-row-main"
          aria-current={current}
          onClick={() => select({ kind: 'agent', agent: name })}
        >
          <span className="row">
            <AgentName name={name} />
            {lastError && (
              <span
                className="agent-status small numeric"
                data-tone="warning"
                title={`${plural(lastError.count, 'handler error')}. The last: ${lastError.error.message}`}
              >
                <TriangleAlert />
                {lastError.count}
              </span>
            )}
            {restarts > 0 && (
              <span
                className="agent-status small numeric"
                data-tone="neutral"
                title={plural(restarts, 'restart')}
              >
                <RotateCw />
                {restarts}
              </span>
            )}
          </span>
          <span className="agents-row-facts small muted">
            <Status agent={agent} />
            <Detail agent={agent} />
            {run && <Uptime since={run.startedAt} />}
          </span>
          {notRecorded && (
            <span
              className="agent-status agents-row-notice small"
              data-tone="warning"
              title={notRecorded.map(({ message }) => message).join('\n')}
            >
              <EyeOff />
              Not all calls are recorded
            </span>
          )}
        </button>
        {(isPlainProgram(agent.kind) || agent.isServed || agent.instrument) && <SpanSwitch agent={agent} />}
        <AgentMenu agent={agent} />
        <StartStop agent={agent} />
      </div>
      {error && <Problem brief agent={agent} error={error} />}
      <RunWarnings brief agent={agent} />
      <BudgetProblem agent={agent} />
    </li>
  );
});

function Detail({ agent }: { agent: AgentInfo }) {
  if (agent.status.type === 'restarting') return <Countdown to={agent.status.retryAt} />;
  const text = detailOf(agent);
  return (
    text && (
      <span className="truncate" title={text}>
        {text}
      </span>
    )
  );
}

function detailOf({ status, states, kind, run }: AgentInfo): string | undefined {
  if (status.type === 'installing') return status.step;
  if (status.type === 'retrying') return status.reason;
  if (status.type === 'crashed' && status.crashLoop) return 'crash loop';
  if (status.type === 'crashed' && status.exit) return describeExit(status.exit);
  return run ? states?.join(', ') : kind && kindNames[kind];
}
