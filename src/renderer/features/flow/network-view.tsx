import './flow.css';
import type { NodeProps } from '@xyflow/react';
import { Network as NetworkIcon } from 'lucide-react';
import { useMemo, useRef, useState } from 'react';
import { formatCount, plural } from '../../../base/format.ts';
import type { PeerNetwork } from '../../../model/debugger/activity.ts';
import { formatTerm } from '../../../model/messages/filter.ts';
import { INJECTED_SENDER } from '../../../model/messages/message.ts';
import { api } from '../../app/api.ts';
import { runCommand } from '../../app/commands.ts';
import { select, useNavigation, useViewActive } from '../../app/navigation.ts';
import { services } from '../../app/services.ts';
import { useQuery } from '../../app/use-query.ts';
import { Canvas } from '../../graph/canvas.tsx';
import { type Box, bounds } from '../../graph/geometry.ts';
import { arc, ring, ringOrder } from '../../graph/layout/ring.ts';
import { Status } from '../../shared/agent-status.tsx';
import { useAgent, useAgents } from '../../shared/agents.ts';
import { AgentName, hueOf } from '../../ui/agent-name.tsx';
import { Button } from '../../ui/controls/button.tsx';
import { EmptyState, Pending } from '../../ui/feedback/notice.tsx';
import { Checkbox } from '../../ui/forms/form.tsx';
import { useNow } from '../../ui/use-now.ts';

const card = { width: 184, height: 62 };
/** With more lines than this, counts and sparks would only be noise. */
const labelledLinks = 60;

export default function NetworkView() {
  const at = useNavigation((place) => place.replayTime);
  const active = useViewActive();
  const now = useNow();
  const agents = useAgents((state) => state.agents);
  const [showIdle, setShowIdle] = useState(false);
  const [arranged, setArranged] = useState(0);
  const { data, error } = useQuery(
    (options) => api.debugger.network({ at }, options),
    [at ?? (active && now)],
  );
  if (!data) return <Pending banner error={error} />;

  const listed = agents.filter(
    ({ run }) => showIdle || (run && run.startedAt <= (at ?? Number.POSITIVE_INFINITY)),
  );
  const names = [...new Set([...data.peers, ...listed].map(({ name }) => name))].sort();
  return (
    <div className="fill">
      <div className="toolbar">
        <span
          className="small muted grow truncate"
          title="A line counts the messages that named a peer or made it act."
        >
          Who talked to whom{data.messages > 0 && `, in the latest ${plural(data.messages, 'message')}`}
        </span>
        <Button
          small
          title="Put peers that talk next to each other"
          onClick={() => setArranged(arranged + 1)}
        >
          Arrange
        </Button>
        <Checkbox label="Stopped agents" checked={showIdle} onChange={setShowIdle} />
      </div>
      {names.length > 0 ? (
        <Graph
          layoutKey={JSON.stringify([names, arranged])}
          names={names}
          network={data}
          live={at === undefined}
        />
      ) : (
        <EmptyState
          icon={NetworkIcon}
          title="No traffic yet"
          actions={
            <Button variant="primary" onClick={() => runCommand('agents.demo')}>
              Run the demo
            </Button>
          }
        >
          Start some agents to see who talks to whom.
        </EmptyState>
      )}
    </div>
  );
}

const nodeTypes = { peer: Peer };

/** The members of a saved group are expected to talk, so they sit together before they have. */
function placePeers(names: string[], { links }: PeerNetwork, before: string[]): Map<string, Box> {
  const talking = links.map(({ source, target }) => [source, target] as const);
  const grouped = useAgents
    .getState()
    .groups.flatMap(({ members }) =>
      members.slice(1).map((name, at) => [members[at] as string, name] as const),
    );
  return ring(ringOrder(names, [...talking, ...grouped], before), card);
}

/** Peers are placed again only when `layoutKey` changes, so that traffic never moves them. */
function Graph({
  names,
  network,
  live,
  layoutKey,
}: {
  names: string[];
  network: PeerNetwork;
  live: boolean;
  layoutKey: string;
}) {
  const order = useRef<string[]>([]);
  // biome-ignore lint/correctness/useExhaustiveDependencies: new traffic must not move the peers
  const boxes = useMemo(() => placePeers(names, network, order.current), [layoutKey]);
  order.current = [...boxes.keys()];
  const picked = useNavigation(({ selection }) =>
    selection?.kind === 'agent' ? selection.agent : undefined,
  );
  const nodes = [...boxes].map(([name, { x, y }]) => {
    const sent = network.peers.find((peer) => peer.name === name)?.sent ?? 0;
    return {
      id: name,
      type: 'peer',
      position: { x, y },
      ...card,
      measured: card,
      data: { sent, live, picked: name === picked },
    };
  });
  const most = Math.max(...network.links.map(({ count }) => count));
  const labelled = network.links.length <= labelledLinks;
  const linked = new Set(network.links.map(({ source, target }) => `${source}\n${target}`));
  const lines = network.links.map((link) => ({
    ...link,
    ...arc(
      boxes.get(link.source) as Box,
      boxes.get(link.target) as Box,
      linked.has(`${link.target}\n${link.source}`),
    ),
    id: `${link.source}\n${link.target}`,
    near: picked === link.source || picked === link.target,
  }));
  return (
    <Canvas
      label="Network"
      nodes={nodes}
      nodeTypes={nodeTypes}
      extent={bounds([...boxes.values()])}
      fitKey={`network ${layoutKey}`}
    >
      <svg className="canvas-lines" aria-hidden="true">
        {lines.map(({ id, source, count, lastId, line, head, near }) => (
          <g
            key={id}
            className="canvas-line network-line"
            style={hueOf(source)}
            data-faded={boxes.has(picked ?? '') && !near}
          >
            <path d={line} strokeWidth={1.25 + 2 * Math.sqrt(count / most)} />
            <path className="canvas-head" d={head} />
            {live && labelled && <path key={lastId} className="canvas-spark" d={line} pathLength={1} />}
          </g>
        ))}
      </svg>
      {lines.map(
        ({ id, source, target, count, lastId, middle, near }) =>
          (labelled || near) && (
            <button
              key={id}
              type="button"
              className="network-count nopan numeric"
              style={{ ...hueOf(source), left: middle.x, top: middle.y }}
              aria-label={`${plural(count, 'message')} from ${source} to ${target}`}
              title="Show the latest"
              onClick={() => select({ kind: 'message', id: lastId })}
            >
              {formatCount(count)}
            </button>
          ),
      )}
    </Canvas>
  );
}

function Peer({ id: name, data }: NodeProps) {
  const { sent, live, picked } = data as { sent: number; live: boolean; picked: boolean };
  const agent = useAgent(name);
  const role = agent ? 'Agent' : name === INJECTED_SENDER ? 'Sent by hand' : 'Outside peer';
  return (
    <button
      type="button"
      className="card network-peer"
      style={hueOf(name)}
      aria-pressed={picked}
      onClick={() =>
        agent ? select({ kind: 'agent', agent: name }) : services.showMessages(formatTerm('from', name))
      }
      onDoubleClick={() => agent && select({ kind: 'agent', agent: name }, 'flow')}
    >
      <span className="row">
        <AgentName name={name} />
        <span className="grow" />
        <span className="small muted numeric">{formatCount(sent)} sent</span>
      </span>
      <span className="row small muted">
        {agent && live ? <Status agent={agent} /> : role}
        {live && <span className="mono truncate">{agent?.states?.join(', ')}</span>}
      </span>
    </button>
  );
}
