import './flow.css';
import { Download, FileCode, Play, Workflow } from 'lucide-react';
import { type ReactNode, useImperativeHandle, useMemo, useRef, useState } from 'react';
import { formatCount } from '../../../base/format.ts';
import { type AgentInfo, isActive } from '../../../model/agents/agent.ts';
import type { AgentShape } from '../../../model/agents/shape.ts';
import { actors, type FlowActivity } from '../../../model/debugger/activity.ts';
import type { ProgramGraph } from '../../../model/loom/program-graph.ts';
import { api } from '../../app/api.ts';
import { CommandButton } from '../../app/command-button.tsx';
import { runCommand } from '../../app/commands.ts';
import { focusAgent, select, selectedMessage, useNavigation, useViewActive } from '../../app/navigation.ts';
import { services } from '../../app/services.ts';
import { useStream } from '../../app/use-query.ts';
import { toMermaid, toSvg } from '../../graph/agent-flow/export.ts';
import { FlowGraph, type FlowHandle } from '../../graph/agent-flow/graph.tsx';
import { layOutFlow } from '../../graph/agent-flow/layout.ts';
import { marksOf } from '../../graph/agent-flow/marks.ts';
import { type FlowModel, flowModel, geneId, stateId } from '../../graph/agent-flow/model.ts';
import { layoutEngine } from '../../graph/layout/use-graph-layout.ts';
import { listedAgent, useAgents } from '../../shared/agents.ts';
import { breakpointOn, toggleBreakpoint, useDebugger, useTrail } from '../../shared/debugger.ts';
import { hueOf } from '../../ui/agent-name.tsx';
import { Badge } from '../../ui/controls/badge.tsx';
import { Button, IconButton } from '../../ui/controls/button.tsx';
import { Menu } from '../../ui/controls/menu.tsx';
import { Segmented } from '../../ui/controls/segmented.tsx';
import { EmptyState, ErrorNotice, Loading } from '../../ui/feedback/notice.tsx';
import { Select } from '../../ui/forms/form.tsx';
import { saveFile } from '../../ui/transfer.ts';
import { ModePicker } from './mode-picker.tsx';
import { ProgramFlow } from './program/view.tsx';
import { RouteTable } from './route-table.tsx';
import { agentInView, moveNode, resetPositions, shownGraph, targetOf, useFlow } from './store.ts';
import { useActivity, useShape } from './use-agent-flow.ts';

const detailsWidth = 340;
const subjects = [
  { value: 'handlers', label: 'Handlers' },
  { value: 'program', label: 'Agents and tools' },
] as const;

export default function FlowView() {
  const { agents, loaded } = useAgents();
  const name = useNavigation((place) => place.agent);
  const active = useViewActive();
  // Programs that Conclave did not start are known by the spans that they have sent.
  const { data: senders = [] } = useStream<string[]>(
    active && ((options) => api.spans.watchSenders(undefined, options)),
    [active],
    { keep: true },
  );
  const names = [...new Set([...agents.map((each) => each.name), ...senders])];
  const shown = names.find((each) => each === name) ?? agentInView(agents)?.name ?? names[0];
  if (shown)
    return <Flow key={shown} name={shown} names={names} agent={agents.find((each) => each.name === shown)} />;
  if (!loaded) return <Loading />;
  return (
    <EmptyState
      icon={Workflow}
      title="No agents yet"
      actions={
        <Button variant="primary" onClick={() => runCommand('agents.demo')}>
          Run the demo
        </Button>
      }
    >
      An agent's states and routes are drawn here, whether or not it is running.
    </EmptyState>
  );
}

/** An agent may have both handlers of ours and the agents and tools of another framework. */
function Flow({ name, names, agent }: { name: string; names: string[]; agent?: AgentInfo }) {
  const active = useViewActive();
  const { data: graph, error } = useStream<ProgramGraph>(
    active && ((options) => api.spans.watchGraph({ agent: name }, options)),
    [name, active],
    { keep: true },
  );
  const [chosen, choose] = useState<'handlers' | 'program'>();
  const { source, parts = [] } = graph ?? {};
  const isProgram = !agent || agent.kind === 'project' || (agent.kind === 'command' && parts.length > 0);
  const subject = isProgram ? 'program' : (chosen ?? (source === 'spans' ? 'program' : 'handlers'));
  // Only an agent has details to show.
  const pick = (next: string) => (listedAgent(next) ? focusAgent(next) : showOutsideProgram(next));
  const pickers = (
    <>
      <Select aria-label="Agent" value={name} options={names} onChange={pick} />
      {!isProgram && parts.length > 0 && (
        <Segmented label="Draw" value={subject} options={subjects} onChange={choose} />
      )}
    </>
  );
  if (agent && subject === 'handlers') return <AgentFlow agent={agent}>{pickers}</AgentFlow>;
  return (
    <ProgramFlow name={name} agent={agent} graph={graph} error={error}>
      {pickers}
    </ProgramFlow>
  );
}

function showOutsideProgram(name: string): void {
  select(undefined);
  focusAgent(name);
}

function AgentFlow({ agent, children }: { agent: AgentInfo; children: ReactNode }) {
  const { name } = agent;
  const active = useViewActive();
  const replaying = useNavigation(({ replayTime }) => replayTime !== undefined);
  const [key, setKey] = useState<string>();
  const activity = useActivity(name, key, active);
  const { data: shape, error } = useShape(agent, activity, active);
  const open = (
    <Button icon={FileCode} onClick={() => services.openFile(name, error?.where?.file, error?.where?.line)}>
      Open its files
    </Button>
  );
  const hasGenes = shape?.strands.some(({ genes }) => genes.length > 0);
  return (
    <div className="fill" style={hueOf(name)}>
      <div className="toolbar flow-toolbar">
        {children}
        {activity && activity.keyCount > 0 && <KeyPicker activity={activity} value={key} onChange={setKey} />}
        {replaying
          ? activity && !activity.running && <Badge>Not running then</Badge>
          : !isActive(agent.status) && (
              <>
                <Button small icon={Play} onClick={() => services.startAgents([name])}>
                  Start
                </Button>
                <span className="small muted truncate">
                  Drawn from its source{activity?.run ? ', with the counts of its last run' : ''}
                </span>
              </>
            )}
        {Boolean(activity?.untraced) && (
          <Badge
            tone="warning"
            title={`${formatCount(activity?.untraced ?? 0)} messages came too fast to trace. Live counts and states are exact.`}
          >
            Traces sampled
          </Badge>
        )}
        <span className="grow" />
        <ModePicker />
        <Menu
          items={[
            { label: 'Export as SVG', run: () => runCommand('flow.svg') },
            { label: 'Export as Mermaid', run: () => runCommand('flow.mermaid') },
          ]}
        >
          <IconButton icon={Download} label="Export" disabled={!hasGenes} />
        </Menu>
      </div>
      {error && (
        <div className="padded">
          <ErrorNotice error={error} tone={error.code === 'no_genes' ? 'neutral' : 'danger'} actions={open} />
        </div>
      )}
      {shape && !hasGenes && (
        <EmptyState icon={Workflow} title="No handlers found" actions={open}>
          Handlers that are registered in a loop or by a helper show once the agent runs.
        </EmptyState>
      )}
      {shape && hasGenes && (
        <Routes {...{ agent: name, shape, activity, keyed: key === undefined, replaying }} />
      )}
    </div>
  );
}

function KeyPicker({
  activity,
  value,
  onChange,
}: {
  activity: FlowActivity;
  value?: string;
  onChange(key?: string): void;
}) {
  const keys = new Set(
    [value, ...activity.keys.map(({ key }) => key)].filter((key) => typeof key === 'string'),
  );
  // A key may be the empty string, so each is marked apart from "all".
  const options = [
    { value: '', label: `All peers (${formatCount(activity.keyCount)})` },
    ...[...keys].sort().map((key) => ({ value: `=${key}`, label: key })),
  ];
  return (
    <Select
      aria-label="Peer"
      value={value === undefined ? '' : `=${value}`}
      options={options}
      onChange={(next) => onChange(next ? next.slice(1) : undefined)}
    />
  );
}

interface RoutesProps {
  agent: string;
  shape: AgentShape;
  activity?: FlowActivity;
  keyed: boolean;
  replaying: boolean;
}

function Routes({ agent, shape, activity, keyed, replaying }: RoutesProps) {
  const { mode, follow, neighboursOnly, positions } = useFlow();
  const selection = useNavigation((place) => place.selection);
  const model = useMemo(() => flowModel(shape), [shape]);
  const marks = useMarks(agent, model, activity);
  const graph = useRef<FlowHandle>(null);

  useImperativeHandle(shownGraph, () => ({
    fit: () => graph.current?.fit(),
    reset: () => resetPositions(agent),
    async save(format: 'svg' | 'mermaid') {
      if (format === 'mermaid') return saveFile(`${agent}.mmd`, toMermaid(model));
      const drawing = graph.current?.drawing();
      const layout = drawing?.layout ?? (await layOutFlow(layoutEngine, model));
      saveFile(`${agent}.svg`, toSvg(model, layout, drawing?.boxes ?? layout.boxes, marks));
    },
  }));

  const own = selection && 'strand' in selection && selection.agent === agent ? selection : undefined;
  const picked = own && (own.kind === 'gene' ? geneId(own.strand, own.gene) : stateId(own.strand, own.state));
  const firstMarked = (flag: 'held' | 'taken') => [...marks].find(([, mark]) => mark[flag])?.[0];
  if (mode === 'table') return <RouteTable {...{ agent, model, marks, picked }} />;
  return (
    <FlowGraph
      ref={graph}
      {...{ shape, marks, picked, neighboursOnly }}
      fitKey={`flow ${agent} ${listedAgent(agent)?.replacedAt ?? ''}`}
      spareRight={selection ? 0 : detailsWidth}
      keyed={keyed && Boolean(activity?.keyCount)}
      animated={activity?.running && !activity.busy && !replaying}
      follow={firstMarked('held') ?? (follow ? firstMarked('taken') : undefined)}
      positions={positions[agent]}
      onMoveNode={(id, to) => moveNode(agent, id, to)}
      onPickGene={(strand, gene) => select({ kind: 'gene', agent, strand, gene })}
      onPickState={(strand, state) => select({ kind: 'state', agent, strand, state })}
      onClear={() => own && select(undefined)}
      onToggleBreakpoint={(node) => toggleBreakpoint(targetOf(agent, node))}
      tools={
        <>
          <CommandButton id="flow.follow" pressed={follow} />
          <CommandButton id="flow.neighbours" pressed={neighboursOnly} />
          {positions[agent] && <CommandButton id="flow.reset" />}
        </>
      }
    />
  );
}

/** The agent's activity, with its breakpoints, and the route that the selected message took in place of the last. */
function useMarks(agent: string, model: FlowModel, activity?: FlowActivity) {
  const breakpoints = useDebugger((state) => state.breakpoints);
  const held = useDebugger(({ paused }) => paused.find((pause) => pause.agent === agent)?.held);
  const messageId = useNavigation(selectedMessage);
  const live = useNavigation(({ replayTime }) => replayTime === undefined);
  const { data: trail } = useTrail(messageId);
  return useMemo(() => {
    const fired = trail?.strands.flatMap(({ agent: whose, strandName: strand, steps }) =>
      whose === agent ? actors(steps).map((gene) => ({ strand, gene })) : [],
    );
    const marks = marksOf(model, activity && { ...activity, taken: fired ?? activity.taken });
    const paused = new Set(live ? held?.map(({ strand, gene }) => geneId(strand, gene)) : []);
    for (const [id, mark] of marks) {
      const node = model.nodes.get(id);
      mark.held = paused.has(id);
      mark.breakpoint = node && breakpointOn(breakpoints, targetOf(agent, node))?.enabled;
    }
    return marks;
  }, [agent, model, activity, trail, breakpoints, held, live]);
}
