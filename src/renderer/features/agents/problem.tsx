import { describePlace, type ErrorInfo } from '../../../base/errors.ts';
import type { AgentInfo } from '../../../model/agents/agent.ts';
import { describeBacklog } from '../../../model/agents/status-text.ts';
import { api } from '../../app/api.ts';
import { AgentNote } from '../../shared/agent-note.tsx';
import { WaitingApprovals } from '../../shared/approvals.tsx';
import { Button } from '../../ui/controls/button.tsx';
import { TextWithCode } from '../../ui/feedback/notice.tsx';
import { openFile, showDetails, showTerminal, startAgents } from './actions.ts';
import { openAgentDialog } from './dialogs/state.ts';
import { ownPath } from './files/own-path.ts';
import { useRelayIsBack } from './use-relay-is-back.ts';

interface Remedy {
  label: string;
  run(): unknown;
}

function remedyFor(agent: AgentInfo, error: ErrorInfo): Remedy | undefined {
  const { name } = agent;
  const { package: missing, freePort, variable } = error.context ?? {};
  if (error.code === 'missing_package' && missing) {
    return {
      label: `Install ${/^[\w.-]*/.exec(missing)}`,
      run: () => api.agents.install({ name, package: missing }),
    };
  }
  if (variable)
    return { label: `Grant ${variable}…`, run: () => openAgentDialog({ kind: 'grant', name, variable }) };
  if (error.code === 'unclear_entry' || error.code === 'unknown_entry')
    return { label: 'Choose entry…', run: () => openAgentDialog({ kind: 'entry', name }) };
  if (error.code === 'no_python') {
    return { label: 'Choose interpreter…', run: () => openAgentDialog({ kind: 'interpreter', name }) };
  }
  if (error.code === 'port_in_use' && freePort) {
    return { label: `Use port ${freePort}`, run: () => moveRelayAndStart(Number(freePort), name) };
  }
  if (error.code === 'no_entry')
    return { label: 'Add a file…', run: () => openAgentDialog({ kind: 'new-file', name }) };
  if (error.code === 'bad_arguments' || /arguments are required|required option/.test(error.message)) {
    return { label: 'Set arguments', run: () => showDetails(name) };
  }
  const path = ownPath(agent.root ?? agent.folder, error.where?.file);
  if (path) return { label: 'Open in editor', run: () => openFile(name, path, error.where?.line) };
  // A notice from the gateway is not in the agent's output, so there is nothing to show there.
  if (agent.notRecorded?.includes(error)) return undefined;
  return { label: 'Show output', run: () => showTerminal(name) };
}

async function moveRelayAndStart(port: number, name: string): Promise<void> {
  const { relay } = api.messages;
  if ((await relay.status()).state.type === 'down')
    await relay.configure({ ...(await relay.settings()), port });
  await api.agents.start({ names: [name] });
}

interface ProblemProps {
  agent: AgentInfo;
  error: ErrorInfo;
  /** For a row: a few lines, and no hint. */
  brief?: boolean;
  tone?: 'danger' | 'warning';
}

/** An agent's error where it happened: the cause, the file and line, and the remedy as a button. */
export function Problem({ agent, error, brief, tone = 'danger' }: ProblemProps) {
  const { message, hint, where } = error;
  const remedy = remedyFor(agent, error);
  const path = ownPath(agent.root ?? agent.folder, where?.file);
  const place = where && describePlace({ ...where, file: path ?? where.file });
  if (useRelayIsBack(error)) {
    return (
      <AgentNote>
        <p>There was no relay when it started. There is one now.</p>
        <div className="row">
          <Button small onClick={() => startAgents([agent.name])}>
            Start again
          </Button>
        </div>
      </AgentNote>
    );
  }
  return (
    <AgentNote tone={tone} brief={brief}>
      <p title={brief ? `${message} ${hint ?? ''}` : undefined}>{message}</p>
      {!brief && hint && (
        <p className="muted">
          <TextWithCode text={hint} />
        </p>
      )}
      {error === agent.problem && <p className="muted">The agent keeps running as it was started.</p>}
      <div className="row wrap">
        {remedy && (
          <Button small onClick={remedy.run}>
            {remedy.label}
          </Button>
        )}
        {path ? (
          <button
            type="button"
            className="link mono truncate"
            onClick={() => openFile(agent.name, path, where?.line)}
          >
            {place}
          </button>
        ) : (
          place && (
            <span className="mono muted truncate" title={place}>
              {place}
            </span>
          )
        )}
      </div>
    </AgentNote>
  );
}

/** What is amiss in an agent that still runs: messages that it is behind with or lost, and genes that cannot run. */
export function RunWarnings({ agent, brief }: Pick<ProblemProps, 'agent' | 'brief'>) {
  const backlog = describeBacklog(agent);
  const deadGenes = agent.deadGenes?.slice(0, brief ? 1 : undefined);
  return (
    <>
      <WaitingApprovals agent={agent} />
      {backlog && (
        <AgentNote brief={brief}>
          <p>{backlog.replace(/^./, (first) => first.toUpperCase())}.</p>
        </AgentNote>
      )}
      {agent.missingKey && <Problem tone="warning" brief={brief} agent={agent} error={agent.missingKey} />}
      {deadGenes?.map((error) => (
        <Problem key={error.message} tone="warning" brief={brief} agent={agent} error={error} />
      ))}
    </>
  );
}
