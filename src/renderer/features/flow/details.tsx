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
import { AgentName } from '../../ui/agent-name.tsx';
import { Code } from '../../ui/code.tsx';
import { Badge } from '../../ui/controls/badge.tsx';
import { Button } from '../../ui/controls/button.tsx';
import { ErrorNotice, Notice, Pending } from '../../ui/feedback/notice.tsx';
import { Facts, Section } from '../../ui/section.tsx';
import { useNow } from '../../ui/use-now.ts';
import { useActivity, useShape } from './use-agent-flow.ts';

type Gene = Extract<BreakpointTarget, { kind: 'gene' }>;
type State = Extract<BreakpointTarget, { kind: 'state' }>;

export default function FlowDetails({ target }: { target: BreakpointTarget }) {
  const agent = useAgent(target.agent);
  return agent && <Loaded target={target} agent={agent} />;
}

function Loaded({ target, agent }: { target: BreakpointTarget; agent: AgentInfo }) {
  const activity = useActivity(agent.name);
  const { data: shape, error } = useShape(agent, activity);
  const model = useMemo(() => shape && flowModel(shape), [shape]);
  if (!model) return <Pending banner error={error} />;
  if (target.kind === 'state') return <StateDetails {...{ target, model, activity }} />;
  const gene = shape?.strands
    .find(({ name }) => name === target.strand)
    ?.genes.find(({ id }) => id === target.gene);
  return gene ? (
    <GeneDetails {...{ target, gene, model, activity }} />
  ) : (
    <Section title={target.gene}>
      <p className="muted">{agent.name} no longer has this gene.</p>
    </Section>
  );
}

function BreakpointButton({ target }: { target: BreakpointTarget }) {
  const set = useDebugger(({ breakpoints }) => breakpointOn(breakpoints, target)?.enabled ?? false);
  return (
    <Button small icon={CircleDot} pressed={set} onClick={() => toggleBreakpoint(target)}>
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
  target,
  gene,
  model,
  activity,
}: {
  target: Gene;
  gene: GeneShape;
  model: FlowModel;
  activity?: FlowActivity;
}) {
  const { agent, strand } = target;
  const id = geneId(strand, gene.id);
  const count = activity?.counts.find((each) => each.strand === strand && each.gene === gene.id);
  const events =
    count &&
    Object.entries({ Move: count.move, Stay: count.stay, Test: count.test }).filter(([, n]) => n > 0);
  const wakes = model.links.filter(({ kind }) => kind === 'wakes');
  const problem = model.nodes.get(id)?.problem;
  const { data: source } = useQuery((options) => api.debugger.source(target, options), [gene]);
  return (
    <>
      <Section
        title={<span className="mono truncate">{gene.id}</span>}
        actions={<BreakpointButton target={target} />}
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
              wakes.flatMap((link) => (link.target === id ? link.source : [])),
            ),
            'Heard by': geneLinks(
              agent,
              model,
              wakes.flatMap((link) => (link.source === id ? link.target : [])),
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
      {gene.kind !== 'upload' && gene.kind !== 'download' && <LatestCalls target={target} />}
    </>
  );
}

function LatestCalls({ target }: { target: Gene }) {
  const at = useNavigation((place) => place.replayTime);
  const now = useNow();
  const { data: calls, error } = useQuery(
    (options) => api.debugger.calls({ ...target, at }, options),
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

function StateDetails({
  target,
  model,
  activity,
}: {
  target: State;
  model: FlowModel;
  activity?: FlowActivity;
}) {
  const { agent, strand, state } = target;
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
      actions={<BreakpointButton target={target} />}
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
          'Entered by': owners((link) => link.target === id),
          'Left by': owners(({ kind, source }) => kind === 'enter' && source === id),
          'Also runs': owners(({ kind, source }) => kind === 'attach' && source === id),
        }}
      />
    </Section>
  );
}
