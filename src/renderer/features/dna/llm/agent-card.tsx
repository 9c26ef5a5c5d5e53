import { Cpu, GripVertical, MessageSquareText, Pencil, Plus, Sparkles, Undo2, X } from 'lucide-react';
import type { ComponentProps, KeyboardEvent, ReactNode } from 'react';
import type { LlmAgentView, LlmGeneView } from '../../../../model/dna/llm-genes.ts';
import { type GeneKey, splitGeneKey } from '../../../../model/dna/plan.ts';
import type { MergePreview } from '../../../../model/dna/views.ts';
import { hueOf } from '../../../ui/agent-name.tsx';
import { Button, IconButton } from '../../../ui/controls/button.tsx';
import { dragProps } from '../genes/drag.ts';
import { SeverityIcon } from '../genes/gene-card.tsx';
import { findingInFocus, openFindings } from '../genes/genes.ts';
import { pickGene, useEditor } from '../store.ts';
import { genesOf, iconOf, isEdited, keyOf, literalOf, promptLabel, setLeftOut } from './agents.ts';
import { OfferMenu, toolOffers, useGraftTarget } from './grafting.tsx';
import { describePrice, usePrice } from './prices.ts';
import { Marked } from './prose.tsx';

type Side = 'parent' | 'result';

/** An LLM agent as its parent has it. Its tools and its prompt can be dragged onto an agent of the result. */
export function ParentAgentCard({ agent }: { agent: LlmAgentView }) {
  const genes = agent.genes.flatMap((gene) =>
    gene.parent && !gene.graftedFrom ? { ...gene, ...gene.parent } : [],
  );
  return <Card agent={{ ...agent, genes }} side="parent" />;
}

export function ResultAgentCard({ agent, preview }: { agent: LlmAgentView; preview: MergePreview }) {
  const { target, verdict } = useGraftTarget(preview, agent);
  const genes = agent.genes.filter(({ status }) => status === 'kept');
  const findings = openFindings(preview).filter((finding) =>
    agent.genes.some(({ key }) => finding.genes.includes(key)),
  );
  const addTool = (
    <OfferMenu offers={toolOffers(preview, agent)}>
      <Button small variant="ghost" icon={Plus} aria-label={`Add a tool to ${agent.name}`}>
        Add
      </Button>
    </OfferMenu>
  );
  return (
    <Card {...target} agent={{ ...agent, genes }} side="result" addTool={addTool}>
      {findings.map(({ id, title, severity }) => (
        <button
          key={id}
          type="button"
          className="dna-agent-finding"
          onClick={() => useEditor.setState({ focus: id })}
        >
          <SeverityIcon severity={severity} />
          {title}
        </button>
      ))}
      {verdict}
    </Card>
  );
}

interface CardProps extends ComponentProps<'article'> {
  agent: LlmAgentView;
  side: Side;
  addTool?: ReactNode;
}

function Card({ agent, side, addTool, children, ...rest }: CardProps) {
  const chips = (genes: LlmGeneView[]) =>
    genes.map((gene) => <Chip key={gene.key} {...{ agent, gene, side }} />);
  const [tools, handoffs, wards] = [
    genesOf(agent, 'tool'),
    genesOf(agent, 'handoff'),
    genesOf(agent, 'ward'),
  ];
  const firstWard = side === 'result' ? keyOf(agent, 'ward') : undefined;
  return (
    <article
      {...rest}
      className="dna-agent"
      aria-label={agent.name}
      style={hueOf(splitGeneKey(agent.key).strand)}
    >
      <header className="row">
        <Sparkles />
        <h4 className="truncate" title={`${agent.name}, ${agent.framework}`}>
          {agent.name}
        </h4>
        <span className="dna-agent-framework truncate" title="The library that it is written on">
          {agent.framework}
        </span>
      </header>
      {genesOf(agent, 'prompt').map((gene) => (
        <Face
          key={gene.key}
          {...(side === 'parent' && dragProps('graft', gene.key))}
          pick={gene.key}
          side={side}
        >
          <MessageSquareText aria-label="Prompt" role="img" aria-hidden={false} />
          <span className="dna-agent-prompt grow" data-computed={gene.computed}>
            {gene.key !== agent.key && <span className="muted">{promptLabel(gene)}: </span>}
            {gene.value ? (
              <Marked text={String(gene.value).slice(0, 300)} placeholders={gene.placeholders} />
            ) : (
              <span className="muted">No prompt</span>
            )}
          </span>
          {isEdited(gene) && <Edited />}
        </Face>
      ))}
      <ModelFace agent={agent} side={side} />
      {(tools.length > 0 || side === 'result') && (
        <ChipRow label="Tools">
          {chips(tools)}
          <li>{addTool}</li>
        </ChipRow>
      )}
      {handoffs.length > 0 && <ChipRow label="Hands to">{chips(handoffs)}</ChipRow>}
      {wards.length > 0 && <ChipRow label="Limits">{chips(wards)}</ChipRow>}
      {wards.length === 0 && firstWard && (
        <ChipRow label="Limits">
          <li>
            <Button
              small
              variant="ghost"
              icon={Plus}
              aria-label={`Add a limit to ${agent.name}`}
              onClick={() => pickGene(firstWard)}
            >
              Add
            </Button>
          </li>
        </ChipRow>
      )}
      {children}
    </article>
  );
}

/** The attributes that show a gene as the open one, or as one that the open finding is about. */
function useHighlight(key: GeneKey | undefined, side: Side) {
  const picked = useEditor((editor) => key !== undefined && editor.picked === key);
  const inFocus = useEditor((editor) => findingInFocus(editor)?.genes.includes(key ?? ''));
  return { 'aria-current': picked, 'data-focus': side === 'result' && inFocus };
}

function Face({ pick, side, ...rest }: ComponentProps<'button'> & { pick?: GeneKey; side: Side }) {
  return (
    <button
      {...rest}
      {...useHighlight(pick, side)}
      type="button"
      className="dna-agent-face"
      disabled={pick === undefined}
      onClick={() => pickGene(pick)}
    />
  );
}

function ModelFace({ agent, side }: { agent: LlmAgentView; side: Side }) {
  const [model] = genesOf(agent, 'model');
  const [provider] = genesOf(agent, 'provider');
  const sampling = genesOf(agent, 'sampling');
  const priced = usePrice(
    side === 'result' && !model?.computed && agent,
    literalOf(model),
    literalOf(provider),
  );
  const facts = [
    priced?.price && describePrice(priced.price),
    ...sampling.map(({ name, value }) => `${name} ${value}`),
  ];
  return (
    <Face pick={keyOf(agent, 'model')} side={side}>
      <Cpu aria-label="Model" role="img" aria-hidden={false} />
      <span className="dna-agent-model truncate grow">
        <b>{model?.value ?? provider?.value ?? 'Default model'}</b> {facts.filter(Boolean).join(' · ')}
      </span>
      {genesOf(agent, 'model', 'provider', 'sampling').some((gene) => !gene.parent || isEdited(gene)) && (
        <Edited />
      )}
    </Face>
  );
}

const Edited = () => <Pencil className="dna-edited" role="img" aria-hidden={false} aria-label="edited" />;

function ChipRow({ label, children }: { label: string; children: ReactNode }) {
  return (
    <div className="dna-chips">
      <span>{label}</span>
      <ul aria-label={label}>{children}</ul>
    </div>
  );
}

function Chip({ agent, gene, side }: { agent: LlmAgentView; gene: LlmGeneView; side: Side }) {
  const { key, kind, name, value, graftedFrom } = gene;
  const isDraggable = side === 'parent' && kind === 'tool';
  const Icon = isDraggable ? GripVertical : iconOf(gene);
  const dropped = gene.status === 'dropped';
  const canLeave = side === 'result' && kind !== 'ward' && (graftedFrom || !gene.cannotDrop);
  function onKeyDown({ key: pressed }: KeyboardEvent): void {
    if (canLeave && (pressed === 'Delete' || pressed === 'Backspace')) setLeftOut(agent, gene, true);
  }
  return (
    <li
      {...(isDraggable && dragProps('graft', key))}
      {...useHighlight(key, side)}
      className="dna-chip"
      // A grafted tool keeps the colour of the parent that it came from.
      style={graftedFrom ? hueOf(splitGeneKey(graftedFrom).strand) : undefined}
      aria-label={name}
      data-idle={dropped}
    >
      <button
        type="button"
        title={kind === 'tool' ? literalOf(gene) : undefined}
        onClick={() => pickGene(key)}
        onKeyDown={onKeyDown}
      >
        <Icon />
        <span className="truncate">{kind === 'ward' ? `${name} ${value}` : name}</span>
        {isEdited(gene) && <Edited />}
      </button>
      {canLeave && (
        <IconButton
          small
          icon={X}
          label={`Leave out ${name}`}
          onClick={() => setLeftOut(agent, gene, true)}
        />
      )}
      {dropped && (
        <IconButton
          small
          icon={Undo2}
          label={`Put back ${name}`}
          onClick={() => setLeftOut(agent, gene, false)}
        />
      )}
    </li>
  );
}
