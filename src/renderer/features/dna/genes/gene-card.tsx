import { CircleAlert, Pencil, Share2, TriangleAlert } from 'lucide-react';
import { type ComponentProps, type KeyboardEvent, type ReactNode, useEffect, useRef } from 'react';
import { splitGeneKey } from '../../../../model/dna/plan.ts';
import type { GeneView } from '../../../../model/dna/views.ts';
import { hueOf } from '../../../ui/agent-name.tsx';
import { Badge } from '../../../ui/controls/badge.tsx';
import { pickGene, useEditor } from '../store.ts';
import { dragProps } from './drag.ts';
import { describeGene, findingInFocus, geneIcons, openFindings, type PipelineStage } from './genes.ts';

interface GeneCardProps extends ComponentProps<'li'> {
  gene: GeneView;
  /** On the parents' side a card shows the gene as it was. */
  side: 'parent' | 'result';
  /** Names the strand, where several share a list. */
  showStrand?: boolean;
  /** What Delete does. */
  onRemove(): void;
  /** What Alt+Up and Alt+Down do. */
  onMove?(by: number): void;
  /** Its buttons. */
  children: ReactNode;
}

export function GeneCard({ gene, side, showStrand, onRemove, onMove, children, ...rest }: GeneCardProps) {
  const { strand, id } = splitGeneKey(gene.key);
  const shape = (side === 'parent' && gene.parent?.shape) || gene.shape;
  const picked = useEditor((editor) => editor.picked === gene.key);
  const inFocus = useEditor((editor) => findingInFocus(editor)?.genes.includes(gene.key));
  const trouble = useEditor(({ preview }) =>
    openFindings(preview).find(({ genes }) => genes.includes(gene.key)),
  );
  const Icon = geneIcons[shape.kind];

  const card = useRef<HTMLLIElement>(null);
  useEffect(() => {
    if (picked) card.current?.scrollIntoView({ block: 'nearest' });
  }, [picked]);

  function remove(face: HTMLElement): void {
    // A card that leaves the result would lose the focus, so a neighbour takes it first.
    if (side === 'result') (neighbourOf(face, 1) ?? neighbourOf(face, -1))?.focus();
    onRemove();
  }

  function onKeyDown(event: KeyboardEvent<HTMLElement>): void {
    const by = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (event.key === 'Delete' || event.key === 'Backspace') remove(event.currentTarget);
    else if (by && event.altKey) onMove?.(by);
    else if (by) neighbourOf(event.currentTarget, by)?.focus();
    else return;
    event.preventDefault();
  }

  return (
    <li
      {...rest}
      {...dragProps('gene', gene.key)}
      ref={card}
      className="dna-card"
      style={hueOf(strand)}
      aria-label={gene.key}
      aria-current={picked}
      data-idle={side === 'result' ? gene.status !== 'kept' : gene.status === 'dropped'}
      data-focus={side === 'result' && inFocus}
    >
      <button
        type="button"
        className="dna-card-face"
        onClick={() => pickGene(gene.key)}
        onKeyDown={onKeyDown}
      >
        <Icon />
        <span className="dna-card-text">
          <span className="dna-card-name">
            <span className="truncate">{shape.name || id}</span>
            {side === 'result' && <Marks gene={gene} />}
            {side === 'result' && trouble && <SeverityIcon {...trouble} />}
          </span>
          <span className="dna-card-facts truncate" title={describeGene(shape)}>
            {showStrand && <b>{strand} </b>}
            {describeGene(shape)}
          </span>
        </span>
      </button>
      {children}
    </li>
  );
}

function Marks({ gene: { parent, source, status, sharedWith } }: { gene: GeneView }) {
  return (
    <>
      {status === 'overridden' && <Badge tone="warning">overridden</Badge>}
      {!parent && <Badge tone="success">new</Badge>}
      {parent && parent.source !== source && (
        <Badge tone="accent" icon={Pencil}>
          edited
        </Badge>
      )}
      {sharedWith.length > 0 && (
        <Badge icon={Share2} title={`Shared with ${sharedWith.join(', ')}`}>
          shared
        </Badge>
      )}
    </>
  );
}

export function SeverityIcon({ severity }: { severity: 'error' | 'warning' }) {
  const Icon = severity === 'error' ? CircleAlert : TriangleAlert;
  return (
    <Icon
      className="dna-trouble"
      data-tone={severity === 'error' ? 'danger' : 'warning'}
      role="img"
      aria-hidden={false}
      aria-label={severity}
    />
  );
}

function neighbourOf(face: HTMLElement, by: number): HTMLElement | undefined {
  const faces = [...(face.closest('.dna-column')?.querySelectorAll<HTMLElement>('.dna-card-face') ?? [])];
  return faces[faces.indexOf(face) + by];
}

export function StageList({ stage, children }: { stage: PipelineStage; children: ReactNode[] }) {
  return (
    children.length > 0 && (
      <>
        <h4 className="dna-stage">{stage}</h4>
        <ul className="dna-cards" aria-label={stage}>
          {children}
        </ul>
      </>
    )
  );
}
