import { CircleDot, FileCode } from 'lucide-react';
import { useMemo } from 'react';
import { formatCount, formatTime } from '../../../base/format.ts';
import type { AgentInfo } from '../../../model/agents/agent.ts';
import type { GeneShape } from '../../../model/agents/shape.ts';
import { describeAnswer } from '../../../model/agents/shape.ts';
import type { FlowActivity } from '../../../model/debugger/activity.ts';
import { api } from '../../app/api.ts';
import { select, useNavigation } from '../../app/navigation.ts';
import { services } from '../../app/services.ts';
import { useQuery } from '../../app/use-query.ts';
import { marksOf } from '../../graph/agent-flow/marks.ts';
import { describeSender, type FlowModel, flowModel, geneId, stateId } from '../../graph/agent-flow/model.ts';
import { useAgent } from '../../shared/agents.ts';
import { type BreakpointTarget, breakpointOn, toggleBreakpoint, useDebugger } from '../../shared/debugger.ts';
import { Code } from '../../ui/code.tsx';
import { AgentName, Badge } from '../../ui/controls/badge.tsx';
import { Button } from '../../ui/controls/button.tsx';
import { ErrorNotice, Notice, Pending } from '../../ui/feedback/notice.tsx';
import { Facts, Section } from '../../ui/section.tsx';
import { useNow } from '../../ui/use-now.ts';
import { useActivity, useShape } from './use-agent-flow.ts';

type Gene = Extract<BreakpointTarget, { kind: 'gene' }>;
type State = Extract<BreakpointTarget, { kind: 'state' }>;

export default function FlowDetails({ stop }: { stop: BreakpointTarget }) {
  const agent = useAgent(stop.agent);
  return agent && <Loaded stop={stop} agent={agent} />;
}

function Loaded({ stop, agent }: { stop: BreakpointTarget; agent: AgentInfo }) {
  const activity = useActivity(agent.name);
  const { data: shape, error } = useShape(agent, activity);
  const model = useMemo(() => shape && flowModel(shape), [shape]);
  if (!model) return <Pending banner error={error} />;
  if (stop.kind === 'state') return <StateDetails {...{ stop, model, activity }} />;
  const gene = shape?.strands
    .find(({ name }) => name === stop.strand)
    ?.genes.find(({ id }) => id === stop.gene);
  return gene ? (
    <GeneDetails {...{ stop, gene, model, activity }} />
  ) : (
    <Section title={stop.gene}>
      <p className="muted">{agent.name} no longer has this gene.</p>
    </Section>
  );
}

function BreakpointButton({ stop }: { stop: BreakpointTarget }) {
  const set = useDebugger(({ breakpoints }) => breakpointOn(breakpoints, stop)?.enabled ?? false);
  return (
    <Button small icon={CircleDot} pressed={set} onClick={() => toggleBreakpoint(stop)}>
      Breakpoint
    </Button>
  );
}

/** Links to the genes at these nodes; false when there are none. */
function geneLinks(agent: string, model: FlowModel, ids: string[]) {
  const nodes = ids.flatMap((id) => model.nodes.get(id) ?? []);
  return (
    nodes.length > 0 && (
      <span className="row wrap">
        {nodes.map(({ id, strand, gene }) => (
          <button
            key={id}
            type="button"
            className="link mono"
            onClick={() => gene && select({ kind: 'gene', agent, strand, gene: gene.id })}
          >
            {gene?.id}
          </button>
        ))}
      </span>
    )
  );
}

function GeneDetails({
  stop,
  gene,
  model,
  activity,
}: {
  stop: Gene;
  gene: GeneShape;
  model: FlowModel;
  activity?: FlowActivity;
}) {
  const { agent, strand } = stop;
  const id = geneId(strand, gene.id);
  const count = activity?.counts.find((each) => each.strand === strand && each.gene === gene.id);
  const events =
    count &&
    Object.entries({ Move: count.move, Stay: count.stay, Test: count.test }).filter(([, n]) => n > 0);
  const wakes = model.links.filter(({ kind }) => kind === 'wakes');
  const problem = model.nodes.get(id)?.problem;
  const { data: source } = useQuery((options) => api.debugger.source(stop, options), [gene]);
  return (
    <>
      <Section
        title={<span className="mono truncate">{gene.id}</span>}
        actions={<BreakpointButton stop={stop} />}
      >
        {problem && <Notice tone="warning">{problem}</Notice>}
        <Facts
          facts={{
            Agent: <AgentName name={agent} />,
            Strand: model.strands.length > 1 && strand,
            Kind: gene.kind === 'hook' ? `${gene.direction} hook` : gene.kind,
            Route: 'route' in gene && gene.route !== '' && <span className="mono">{gene.route}</span>,
            Priority: 'priority' in gene && gene.priority.length > 0 && gene.priority.join(', '),
            Runs: gene.kind === 'sender' && describeSender(gene).join(', '),
            Answers: gene.kind === 'answer' && describeAnswer(gene).join(', '),
            Hears: geneLinks(
              agent,
              model,
              wakes.flatMap(({ source, target }) => (target === id ? source : [])),
            ),
            'Heard by': geneLinks(
              agent,
              model,
              wakes.flatMap(({ source, target }) => (source === id ? target : [])),
            ),
            Calls: formatCount(count?.calls ?? 0),
            Events: events?.map(([action, n]) => `${formatCount(n)} ${action}`).join(', ') || undefined,
            Errors: Boolean(count?.errors) && <Badge tone="danger">{count?.errors}</Badge>,
          }}
        />
      </Section>
      {source && (
        <Section
          title="Handler"
          actions={
            <Button
              small
              variant="ghost"
              icon={FileCode}
              onClick={() => services.openFile(agent, source.file, source.line)}
            >
              {source.file.split('/').at(-1)}:{source.line}
            </Button>
          }
        >
          <Code text={source.text} language={source.language} />
        </Section>
      )}
      {gene.kind !== 'upload' && gene.kind !== 'download' && <LatestCalls stop={stop} />}
    </>
  );
}

function LatestCalls({ stop }: { stop: Gene }) {
  const at = useNavigation((place) => place.replayTime);
  const now = useNow();
  const { data: calls, error } = useQuery(
    (options) => api.debugger.calls({ ...stop, at }, options),
    [at ?? now],
  );
  return (
    <Section title="Latest payloads">
      <ErrorNotice error={error} />
      {calls?.length === 0 && <p className="muted">None yet.</p>}
      {calls?.map(({ messageId, at: time, sender, preview, result }, index) => (
        <button
          key={index}
          type="button"
          className="card debug-card"
          onClick={() => services.showTrail(messageId)}
        >
          <span className="row small">
            <AgentName name={sender} />
            <span className="muted numeric">{formatTime(time)}</span>
            <Badge tone={result === 'threw' ? 'danger' : 'neutral'}>
              {result === 'none' ? 'no event' : result}
            </Badge>
          </span>
          <span className="mono truncate">{preview}</span>
        </button>
      ))}
    </Section>
  );
}

function StateDetails({ stop, model, activity }: { stop: State; model: FlowModel; activity?: FlowActivity }) {
  const { agent, strand, state } = stop;
  const id = stateId(strand, state);
  const { occupied, proposed, unreachable } = marksOf(model, activity).get(id) ?? {};
  const keys = activity?.keys.filter((each) => each.strand === strand && each.nodes.includes(state)) ?? [];
  const owners = (pick: (link: FlowModel['links'][number]) => boolean) =>
    geneLinks(
      agent,
      model,
      model.links.filter(pick).map(({ owner }) => owner),
    );
  return (
    <Section
      title={<span className="mono truncate">{state}</span>}
      actions={<BreakpointButton stop={stop} />}
    >
      {unreachable && (
        <Notice tone="warning">
          No route leads here from where the agent starts. Its own code may still set it.
        </Notice>
      )}
      <Facts
        facts={{
          Agent: <AgentName name={agent} />,
          Strand: model.strands.length > 1 && strand,
          Now:
            activity?.running &&
            (occupied ? 'Occupied' : proposed ? 'Proposed, and not committed' : 'Not occupied'),
          Peers: keys.length > 0 && <span className="mono">{keys.map(({ key }) => key).join(', ')}</span>,
          'Entered by': owners(({ target }) => target === id),
          'Left by': owners(({ kind, source }) => kind === 'enter' && source === id),
          'Also runs': owners(({ kind, source }) => kind === 'attach' && source === id),
        }}
      />
    </Section>
  );
}
