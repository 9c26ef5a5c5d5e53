import { Play, Telescope, Workflow } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ErrorInfo } from '../../../../base/errors.ts';
import { formatCount, formatDuration } from '../../../../base/format.ts';
import { type AgentInfo, isActive } from '../../../../model/agents/agent.ts';
import { edgeWords, type ProgramGraph } from '../../../../model/loom/program-graph.ts';
import { useNavigation } from '../../../app/navigation.ts';
import { services } from '../../../app/services.ts';
import { switchSpans } from '../../../shared/span-switch.tsx';
import { hueOf } from '../../../ui/agent-name.tsx';
import { Badge } from '../../../ui/controls/badge.tsx';
import { Button } from '../../../ui/controls/button.tsx';
import { EmptyState, ErrorNotice, Loading } from '../../../ui/feedback/notice.tsx';
import { ModePicker } from '../mode-picker.tsx';
import { useFlow } from '../store.ts';
import { kindLabels, ProgramCanvas } from './canvas.tsx';

interface ProgramFlowProps {
  name: string;
  /** Left out for a program that Conclave did not start. */
  agent?: AgentInfo;
  graph?: ProgramGraph;
  error?: ErrorInfo;
  /** The toolbar's first controls. */
  children: ReactNode;
}

/** The Flow view of a program whose agents, nodes and tools are another framework's. */
export function ProgramFlow({ name, agent, graph, error, children }: ProgramFlowProps) {
  const mode = useFlow((state) => state.mode);
  const replaying = useNavigation(({ replayTime }) => replayTime !== undefined);
  const isDrawn = graph !== undefined && graph.parts.length > 0;
  const start = agent && !isActive(agent.status) && (
    <Button
      small={isDrawn}
      variant={isDrawn ? undefined : 'primary'}
      icon={Play}
      onClick={() => services.startAgents([name])}
    >
      Start
    </Button>
  );
  const switchOn = agent && !agent.instrument && graph?.source === 'calls' && (
    <Button small={isDrawn} icon={Telescope} onClick={() => switchSpans(agent, true)}>
      Switch spans on
    </Button>
  );
  return (
    <div className="fill" style={hueOf(name)}>
      <div className="toolbar flow-toolbar">
        {children}
        {!agent && <Badge title="Conclave did not start it.">Outside</Badge>}
        {replaying && <Badge title="This graph does not follow the timeline.">As it is now</Badge>}
        {isDrawn && (
          <>
            {start}
            <span className="small muted truncate">
              Drawn from its latest {graph.source === 'spans' ? 'spans' : 'model calls'}
            </span>
            {switchOn}
          </>
        )}
        <span className="grow" />
        <ModePicker />
      </div>
      <ErrorNotice banner error={error} />
      {!graph && !error && <Loading />}
      {graph && !isDrawn && (
        <EmptyState
          icon={Workflow}
          title="Nothing to draw yet"
          actions={
            <>
              {start}
              {switchOn}
            </>
          }
        >
          Its agents, tools and hand-offs appear here as it runs. Spans add their names, its graph's nodes and
          each tool's time.
        </EmptyState>
      )}
      {isDrawn &&
        (mode === 'table' ? (
          <PartTable name={name} graph={graph} />
        ) : (
          <ProgramCanvas name={name} graph={graph} />
        ))}
    </div>
  );
}

function PartTable({ name, graph: { parts, edges } }: { name: string; graph: ProgramGraph }) {
  const names = new Map(parts.map((part) => [part.id, part.name || name]));
  return (
    <div className="scroll">
      <table className="table flow-table" aria-label="Parts">
        <thead>
          <tr>
            {['Kind', 'Name', 'Leads to', 'Runs', 'Errors', 'Time'].map((title) => (
              <th key={title}>{title}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {parts.map(({ id, kind, runs, errors, ms, running }) => (
            <tr key={id}>
              <td className="muted">{kindLabels[kind]}</td>
              <td>
                {names.get(id)} {running && <Badge tone="accent">Running</Badge>}
              </td>
              <td>
                {edges
                  .filter(({ source }) => source === id)
                  .map((edge) => `${edgeWords[edge.kind]} ${names.get(edge.target)}`)
                  .join(', ')}
              </td>
              <td className="numeric">{formatCount(runs)}</td>
              <td className="numeric">{formatCount(errors)}</td>
              <td className="numeric">{ms !== undefined && formatDuration(ms)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
