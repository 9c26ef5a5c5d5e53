// Checks of what the user types into a form or a question. Each gives the fault in a sentence, if there is one.

import { errorInfo } from '../../../base/errors.ts';
import { EnvName } from '../../../model/agents/config.ts';
import type { StrandShape } from '../../../model/agents/shape.ts';
import { type PlanChange, splitGeneKey } from '../../../model/dna/plan.ts';
import type { MergePreview } from '../../../model/dna/views.ts';
import { parseNode, parseRoute } from '../../../protocol/index.ts';
import { findGene } from './genes/genes.ts';

/** The strand, or the fuse, that `strand` runs as. */
function pipelineOf({ groups, shape }: MergePreview, strand: string): StrandShape | undefined {
  const group = groups.find(({ strands }) => strands.includes(strand));
  return shape.strands.find(({ name }) => name === group?.name);
}

/** Without a flow a route is only a label, so any text will do. */
export function receiverRouteFault(preview: MergePreview, strand: string, route: string): string | undefined {
  const pipeline = pipelineOf(preview, strand);
  if (!pipeline?.flow) return undefined;
  try {
    return parseRoute(route, pipeline.styles).text
      ? undefined
      : 'A receiver with an empty route never runs. Give a state or an arrow.';
  } catch (error) {
    return errorInfo(error).message;
  }
}

export function stateNameFault(name: string): string | undefined {
  try {
    if (parseNode(name).kind === 'plain') return undefined;
  } catch {
    // The parser's own hint offers gates such as /all, which cannot name a state.
  }
  return `"${name}" cannot name a state. Use letters, digits and _, and start with A-Z, a-z or _.`;
}

/** Whether the routes of the flow that `strand` runs in already use `name`, as a state or as a label. */
export function isNameInUse(preview: MergePreview, strand: string, name: string): boolean {
  const genes = pipelineOf(preview, strand)?.genes ?? [];
  return genes.some((gene) => 'route' in gene && gene.route.split(/[^\p{L}\p{N}_/]+/u).includes(name));
}

/** The fault of `text` as the value of `change`. */
export function answerFault(preview: MergePreview, change: PlanChange, text: string): string | undefined {
  if (change.type === 'arguments') return undefined;
  if (change.type === 'route') {
    const isReceiver = findGene(preview, change.gene)?.shape.kind === 'receiver';
    return isReceiver ? receiverRouteFault(preview, splitGeneKey(change.gene).strand, text) : undefined;
  }
  if (text === '') return 'This cannot be empty.';
  if (change.type === 'addReceiver') return receiverRouteFault(preview, change.strand, text);
  const issue = change.type === 'moveSecret' ? EnvName.safeParse(text).error?.issues[0] : undefined;
  return issue && `${issue.message}.`;
}
