import {
  ArrowDownToLine,
  ArrowUpFromLine,
  Filter,
  Inbox,
  type LucideIcon,
  MessageCircleReply,
  Send,
} from 'lucide-react';
import { describeAnswer, type GeneKind, type GeneShape } from '../../../../model/agents/shape.ts';
import { type GeneKey, splitGeneKey } from '../../../../model/dna/plan.ts';
import type {
  GeneView,
  GroupView,
  MergeFinding,
  MergePreview,
  StrandView,
} from '../../../../model/dna/views.ts';

export const geneIcons: Record<GeneKind, LucideIcon> = {
  receiver: Inbox,
  sender: Send,
  answer: MessageCircleReply,
  hook: Filter,
  upload: ArrowUpFromLine,
  download: ArrowDownToLine,
};

/** In the order that a message meets them. */
export const stages = ['Receive hooks', 'State', 'Receivers', 'Answers', 'Senders', 'Send hooks'] as const;
export type PipelineStage = (typeof stages)[number];

function stageOf(shape: GeneShape): PipelineStage {
  if (shape.kind === 'hook') return shape.direction === 'receive' ? 'Receive hooks' : 'Send hooks';
  if (shape.kind === 'receiver') return 'Receivers';
  if (shape.kind === 'answer') return 'Answers';
  return shape.kind === 'sender' ? 'Senders' : 'State';
}

const routeOf = (shape: GeneShape) => ('route' in shape ? shape.route : '');

/** The genes of one stage, with those of one route together. Hooks have none, and so keep their order. */
export function atStage(genes: GeneView[], stage: PipelineStage): GeneView[] {
  // They are sorted by the parent's route, so that a card stays put while its route is edited.
  const route = ({ parent, shape }: GeneView) => routeOf(parent?.shape ?? shape);
  return genes
    .filter(({ shape }) => stageOf(shape) === stage)
    .sort((a, b) => route(a).localeCompare(route(b)));
}

/** A card's second line: the options that decide when the gene runs. */
export function describeGene(shape: GeneShape): string {
  if (shape.kind === 'upload') return 'reports the state';
  if (shape.kind === 'download') return 'commits the state';
  if (shape.kind === 'answer') return describeAnswer(shape).join(' · ');
  const facts =
    shape.kind === 'sender'
      ? [shape.onActions?.join('|'), shape.onTriggers?.join('|'), shape.every && `every ${shape.every} s`]
      : [shape.priority.length > 0 && `priority ${shape.priority.join(', ')}`];
  return [routeOf(shape), ...facts].filter(Boolean).join(' · ') || 'every message';
}

export function strandOfGene({ strands }: MergePreview, key: GeneKey): StrandView | undefined {
  return strands.find(({ name }) => name === splitGeneKey(key).strand);
}

export function findGene(preview: MergePreview, key: GeneKey): GeneView | undefined {
  return strandOfGene(preview, key)?.genes.find((gene) => gene.key === key);
}

export function groupOf({ groups }: MergePreview, key: GeneKey): GroupView | undefined {
  return groups.find(({ strands }) => strands.includes(splitGeneKey(key).strand));
}

/** What is left to settle, errors first. */
export function openFindings(preview: MergePreview | undefined): MergeFinding[] {
  const rank = ({ severity }: MergeFinding) => (severity === 'error' ? 0 : 1);
  return (preview?.findings ?? []).filter(({ settled }) => !settled).sort((a, b) => rank(a) - rank(b));
}

/** The finding that the to-do list has open: the one that the user picked while it exists, or else the first one left. */
export function findingInFocus({
  preview,
  focus,
}: {
  preview?: MergePreview;
  focus?: string;
}): MergeFinding | undefined {
  return preview?.findings.find(({ id }) => id === focus) ?? openFindings(preview)[0];
}
