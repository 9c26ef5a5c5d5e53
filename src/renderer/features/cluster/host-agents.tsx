import { Play, ScrollText, Send, Square, Workflow } from 'lucide-react';
import { useMemo } from 'react';
import type { Api } from '../../../api/client.ts';
import { onHost } from '../../../api/on-host.ts';
import {
  type AgentInfo,
  type AgentsSnapshot,
  canStart,
  isActive,
  statusError,
} from '../../../model/agents/agent.ts';
import type { ClusterHost } from '../../../model/cluster.ts';
import { localApi } from '../../app/api.ts';
import { useStream } from '../../app/use-query.ts';
import { Status } from '../../shared/agent-status.tsx';
import { AgentName } from '../../ui/agent-name.tsx';
import { Button, IconButton } from '../../ui/controls/button.tsx';
import { Pending } from '../../ui/feedback/notice.tsx';
import { useAction } from '../../ui/forms/use-action.ts';
import { openClusterDialog } from './store.ts';
import { openHost } from './switching.ts';

/** A host's agents, whichever host the other views show. */
export function HostAgents({ host }: { host: ClusterHost }) {
  const { name } = host;
  const own = host.access.type === 'self';
  const api = useMemo(() => (own ? localApi : onHost(localApi, name)), [own, name]);
  const { data, error } = useStream<AgentsSnapshot>((options) => api.agents.watch(undefined, options), [api]);
  if (!data)
    return (
      <div className="cluster-aside">
        <Pending error={error} />
      </div>
    );
  if (data.agents.length === 0) {
    return (
      <div className="cluster-aside">
        <p className="muted">No agents yet.</p>
        {!own && (
          <Button icon={Send} onClick={() => openClusterDialog({ kind: 'send', host: name })}>
            Send it one…
          </Button>
        )}
      </div>
    );
  }
  const running = data.agents.filter(({ status }) => isActive(status)).length;
  return (
    <>
      <ul className="cluster-agents" aria-label={`On ${name}`}>
        {data.agents.map((agent) => (
          <Row key={agent.name} {...{ agent, host, api }} />
        ))}
      </ul>
      <footer className="small muted numeric">
        {running} of {data.agents.length} running
      </footer>
    </>
  );
}

function Row({ agent, host, api }: { agent: AgentInfo; host: ClusterHost; api: Api }) {
  const { name, status } = agent;
  const active = isActive(status);
  const toggle = useAction(() => api.agents[active ? 'stop' : 'start']({ names: [name] }));
  const problem = toggle.error ?? statusError(status);
  const where = `${name} on ${host.name}`;
  return (
    <li aria-label={name}>
      <div className="row">
        <span className="grow row">
          <AgentName name={name} />
        </span>
        <span className="small row">
          <Status agent={agent} />
        </span>
        <span className="cluster-actions">
          <IconButton
            small
            icon={ScrollText}
            label={`Output of ${where}`}
            onClick={() => openHost(host, { agent: name, drawer: 'terminal' })}
          />
          <IconButton
            small
            icon={Workflow}
            label={`Flow of ${where}`}
            onClick={() => openHost(host, { agent: name, view: 'flow' })}
          />
          <IconButton
            small
            icon={active ? Square : Play}
            label={`${active ? 'Stop' : 'Start'} ${where}`}
            data-run={active ? 'stop' : 'start'}
            disabled={!active && !canStart(agent)}
            onClick={() => toggle.run()}
          />
        </span>
      </div>
      {problem && <p className="small cluster-problem">{problem.message}</p>}
      {agent.untrusted !== undefined && <p className="small muted">Open the host to read and trust it.</p>}
    </li>
  );
}
