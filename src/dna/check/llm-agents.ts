import { escapePattern } from '../../base/words.ts';
import { geneKey, type PlanChange } from '../../model/dna/plan.ts';
import type { RefusedEdit } from '../llm-genes/edit/strand.ts';
import { llmAgentsOf } from '../llm-genes/find.ts';
import type { LlmAgent, LlmGene } from '../llm-genes/gene.ts';
import {
  type AgentChange,
  agentChanges,
  ancestorAgents,
  type GeneChange,
  placeOfLlmGene,
} from '../llm-genes/views.ts';
import type { Merge, MergedStrand } from '../merge/merge.ts';
import { type CheckResult, fix, placeOf } from './finding.ts';

export interface CheckedAgent extends AgentChange {
  strand: MergedStrand;
  /** The agent in the strand's origin, if an earlier merge or edit has changed that. */
  ancestor: LlmAgent | undefined;
  /** Names it in a sentence. */
  title: string;
}

export function checkedAgents({ strands, plan }: Merge): CheckedAgent[] {
  return strands.flatMap((strand) =>
    agentChanges(strand.llm, plan.genes).map((change) => ({
      ...change,
      strand,
      ancestor: ancestorAgents(strand.llm.parent).find(({ id }) => id === change.agent.id),
      title:
        llmAgentsOf(strand.llm.result).length === 1 ? strand.name : `${strand.name}'s ${change.agent.name}`,
    })),
  );
}

/** The fields of a finding that say where it is. */
export function about({ strand }: CheckedAgent, gene: LlmGene, ...changes: GeneChange[]) {
  const { file, line } = placeOfLlmGene(gene);
  return {
    strands: [strand.name],
    genes: changes.map(({ key }) => key),
    where: placeOf(strand.name, { path: file }, line),
  };
}

const kept = ({ genes }: CheckedAgent, ...kinds: LlmGene['kind'][]) =>
  genes.flatMap((change) =>
    change.after && kinds.includes(change.after.kind) ? [{ ...change, after: change.after }] : [],
  );

function undoing({ change, gene, onto = '' }: Omit<RefusedEdit, 'reason'>): PlanChange {
  if (change === 'graft') return { type: 'graft', gene, onto, value: false };
  return change === 'set' ? { type: 'set', gene, value: null } : { type: 'drop', gene, value: false };
}

export function refusedEdits({ name, refused }: MergedStrand): CheckResult[] {
  const verbs = { set: 'set', drop: 'dropped', graft: 'grafted' };
  return refused.map((edit) => ({
    kind: 'refused_edit',
    subject: `${edit.change}:${edit.gene}:${edit.onto ?? ''}`,
    title: `${edit.gene} cannot be ${verbs[edit.change]}${edit.onto ? ` onto ${edit.onto}` : ''}`,
    consequence: edit.reason,
    strands: [name],
    genes: [edit.gene],
    fixes: [fix('Take that choice back', undoing(edit))],
    settled: false,
  }));
}

export function duplicateTools(checked: CheckedAgent): CheckResult[] {
  const byName = Map.groupBy(
    kept(checked, 'tool').filter(({ after }) => !after.computed),
    ({ after }) => after.name,
  );
  return [...byName].flatMap(([name, [first, ...others]]): CheckResult[] => {
    if (!first || others.length === 0) return [];
    const fixes = [first, ...others].map(({ key, graftedFrom }, index) =>
      graftedFrom
        ? fix(
            `Take back the graft of ${graftedFrom}`,
            undoing({ change: 'graft', gene: graftedFrom, onto: checked.key }),
          )
        : fix(`Drop its own ${name}${index > 0 ? ` (${index + 1})` : ''}`, {
            type: 'drop',
            gene: key,
            value: true,
          }),
    );
    return [
      {
        kind: 'duplicate_tool',
        subject: `${checked.key}:${name}`,
        title: `${checked.title} has ${others.length + 1} tools named ${name}`,
        consequence: 'The framework or the provider refuses that, or one tool hides the other.',
        ...about(checked, first.after, first, ...others),
        fixes,
      },
    ];
  });
}

const toolsOf = (agents: (LlmAgent | undefined)[]) =>
  agents
    .flatMap((agent) => agent?.genes.filter(({ kind, many }) => kind === 'tool' && !many) ?? [])
    .map(({ name }) => name);

/** A prompt, or a forced choice of tool, that names a tool which the agent had, or which came with another's paragraphs. */
export function missingTools(checked: CheckedAgent, { strands, donors }: Merge): CheckResult[] {
  const { agent, ancestor, genes } = checked;
  if (agent.genes.some(({ many }) => many)) return [];
  const dropped = genes.filter(({ before, after }) => before?.kind === 'tool' && !after);
  // Another agent's tool counts only if its name is no ordinary word.
  const ofOthers = toolsOf([...strands, ...donors].flatMap(({ llm }) => llmAgentsOf(llm.parent))).filter(
    (name) => /_|.[A-Z]/.test(name),
  );
  const gone = new Set([...dropped.flatMap(({ before }) => before?.name ?? []), ...toolsOf([ancestor])]);
  return kept(checked, 'prompt', 'sampling').flatMap((change) => {
    const names = (gene: LlmGene | undefined, tool: string) =>
      new RegExp(`(?<![\\p{L}\\p{N}_])${escapePattern(tool)}(?![\\p{L}\\p{N}_])`, 'u').test(
        String(gene?.value),
      );
    const candidates = new Set([...gone, ...ofOthers.filter((tool) => !names(change.before, tool))]);
    return [...candidates]
      .filter((tool) => !toolsOf([agent]).includes(tool) && names(change.after, tool))
      .map((tool): CheckResult => {
        const drops = dropped.filter(({ before }) => before?.name === tool);
        const what = change.after.kind === 'prompt' ? 'prompt' : change.after.name;
        return {
          kind: 'missing_tool',
          subject: `${change.key}:${tool}`,
          title: `The ${what} of ${checked.title} names ${tool}, a tool that it does not have`,
          consequence: 'The model is told to use a tool that it cannot call.',
          ...about(checked, change.after, change, ...drops),
          fixes: drops.map(({ key }) => fix(`Keep ${tool}`, undoing({ change: 'drop', gene: key }))),
        };
      });
  });
}

const LIKE_A_PLACEHOLDER = /\$?\{\{ ?[A-Za-z_][\w.]* ?\}\}|\$?\{[A-Za-z_][\w.]*\}/g;

export function unfilledPlaceholders(checked: CheckedAgent): CheckResult[] {
  return kept(checked, 'prompt').flatMap((change) => {
    const { slot } = change.after;
    if (slot?.type !== 'prose') return [];
    const { parts, unfilled } = slot.prose;
    const plain = parts.map((part) => (typeof part === 'string' ? part : '\0')).join('');
    return [...new Set([...unfilled, ...(plain.match(LIKE_A_PLACEHOLDER) ?? [])])].map(
      (token): CheckResult => ({
        kind: 'unfilled_placeholder',
        subject: `${change.key}:${token}`,
        title: `Nothing fills in ${token} in the prompt of ${checked.title}`,
        consequence: unfilled.includes(token)
          ? 'The call that formats the prompt gives it no value, and will fail.'
          : 'The model will read it as it is written, braces and all.',
        ...about(checked, change.after, change),
        fixes: [],
      }),
    );
  });
}

/** Wards that allow more than the parent's did, or than the origin's where the plan leaves them alone. */
export function loosenedWards(checked: CheckedAgent): CheckResult[] {
  const { agent, ancestor, genes, strand } = checked;
  const listed = genes.filter(({ before, after }) => (before ?? after)?.kind === 'ward');
  const lostEarlier = (ancestor?.genes ?? [])
    .filter(({ kind, id }) => kind === 'ward' && !listed.some(({ key }) => key === geneKey(strand.name, id)))
    .map((before) => ({ key: geneKey(strand.name, before.id), before, after: undefined, isEarlier: true }));
  const pairs = listed.map((change) => {
    const isEarlier = ancestor !== undefined && change.before?.value === change.after?.value;
    return {
      ...change,
      isEarlier,
      before: isEarlier ? ancestor.genes.find(({ id }) => id === change.before?.id) : change.before,
    };
  });
  return [...pairs, ...lostEarlier].flatMap(({ key, before, after, isEarlier }): CheckResult[] => {
    const gene = after ?? before;
    if (!gene || after?.computed || (before?.computed && after)) return [];
    const isOfDroppedTool = !after && gene.value === 'approve' && !toolsOf([agent]).includes(gene.name);
    if (isOfDroppedTool) return [];
    const usual =
      agent.framework.usualWards?.[gene.name.replace(/_(\w)/g, (_, letter: string) => letter.toUpperCase())];
    const [was, is] = [before?.value ?? usual, after?.value ?? usual];
    const isLooser =
      typeof was === 'number' ? typeof is !== 'number' || is > was : Boolean(was) && (!after || is === false);
    if (!isLooser) return [];
    const undo = undoing({ change: after ? 'set' : 'drop', gene: key });
    return [
      {
        kind: 'loosened_ward',
        subject: key,
        title: after
          ? `The ward ${gene.name} of ${checked.title} was loosened from ${was} to ${is}`
          : `The ward ${gene.name} of ${checked.title} was dropped`,
        consequence: 'A run may now do, or spend, more than its parent allowed.',
        ...about(checked, after ?? (agent.genes[0] as LlmGene), { key }),
        fixes: isEarlier ? [] : [fix("Keep the parent's", undo)],
      },
    ];
  });
}
