import { ConclaveError, type SourcePlace } from '../../base/errors.ts';
import { type GeneKey, geneKey, type PlanChange } from '../../model/dna/plan.ts';
import type { Genome } from '../genome.ts';
import { llmAgentsOf } from './find.ts';
import { idWord, type LlmAgent, type LlmGene } from './gene.ts';
import { carryChange, hasOwnText, matchPrompt, type PromptMatch, type Template } from './sent-prompt.ts';
import { placeOfLlmGene } from './views.ts';

/** What the loom knows of who made a turn. */
export interface TurnAuthor {
  /** The system prompt, as it was sent. */
  system: string;
  /** The name of its cantrip, or of the framework's agent that spoke. */
  name?: string;
  strand?: string;
}

/** What a fork changed, compared with the turn that `author` made. */
export interface TriedChange {
  system?: string;
  /** `providers` are those that the fork may have used, where the loom does not tell which. */
  model?: { to: string; provider?: string; providers?: string[] };
}

export interface PromptOfTurn {
  strand: string;
  agent: LlmAgent;
  key: GeneKey;
  where: SourcePlace;
  /** The agent's prompts that are in what was sent, the best match first. */
  matches: { gene: LlmGene; match: PromptMatch }[];
  /** False when the source now spells out another prompt than the turn was sent. */
  isCurrent: boolean;
  /** The source has the fork's prompt already, and `matches` are in that. */
  isKept: boolean;
}

const templateOf = ({ value, placeholders }: LlmGene): Template => ({
  text: String(value ?? ''),
  placeholders,
});

const lengthOf = (matches: PromptOfTurn['matches']) =>
  matches.reduce((sum, { match }) => sum + match.length, 0);

const writtenPrompts = ({ genes }: LlmAgent) =>
  genes.filter(
    ({ kind, id, computed, value }) =>
      kind === 'prompt' && !id.endsWith('.prompt.user') && !computed && value,
  );

/** What was sent beside the matched prompts. */
function textAround(sent: string, matches: PromptMatch[]): string {
  const blanked = matches.reduce(
    (text, { start, end }) => text.slice(0, start) + ' '.repeat(end - start) + text.slice(end),
    sent,
  );
  return blanked.replace(/\s+/g, ' ').trim();
}

/** The agent's prompts that are in a sent text, the best match first. */
function matchesIn(agent: LlmAgent, sent: string): PromptOfTurn['matches'] {
  const tried = writtenPrompts(agent).map((gene) => ({ gene, match: matchPrompt(templateOf(gene), sent) }));
  const [first] = tried;
  const hasMore = first?.match && first.gene === agent.genes[0] && textAround(sent, [first.match]) !== '';
  if (hasMore && agent.framework.sendsPromptAlone) return [];
  // A constant that a prompt holds is a prompt too, but it is no evidence once the text around it has changed.
  const orphaned = tried
    .filter(({ gene, match }) => !match && hasOwnText(templateOf(gene)))
    .flatMap(({ gene }) =>
      gene.placeholders.map((placeholder) => `${agent.id}.prompt.${idWord(placeholder)}`),
    );
  return tried
    .flatMap(({ gene, match }) => (match && !orphaned.includes(gene.id) ? { gene, match } : []))
    .sort((a, b) => b.match.length - a.match.length);
}

const byEvidence = (a: { evidence: number[] }, b: { evidence: number[] }) =>
  b.evidence.map((each, at) => each - (a.evidence[at] ?? 0)).find(Boolean) ?? 0;

/**
 * Finds the agent that made a turn: by its prompt's text, then by its name, and last because it is the only one.
 * `forked` is the prompt that a fork was sent instead, which the source has once that change has been kept.
 */
export function promptOfTurn(genome: Genome, author: TurnAuthor, forked?: string): PromptOfTurn {
  const candidates = genome.strands
    .filter(({ name }) => name === (author.strand ?? name))
    .flatMap((strand) => llmAgentsOf(strand).map((agent) => ({ strand: strand.name, agent })))
    .map(({ strand, agent }) => {
      const [original = [], kept = []] = [author.system, forked ?? ''].map((sent) => matchesIn(agent, sent));
      const isKept = lengthOf(kept) > lengthOf(original);
      const matches = isKept ? kept : original;
      const gene = matches[0]?.gene ?? (agent.genes[0] as LlmGene);
      const [key, where] = [geneKey(strand, gene.id), placeOfLlmGene(gene)];
      const isNamed = [agent.name, agent.id].some(
        (name) => name.toLowerCase() === author.name?.toLowerCase(),
      );
      const isCurrent = matches.length > 0 || writtenPrompts(agent).length === 0;
      return {
        strand,
        agent,
        key,
        where,
        matches,
        isCurrent,
        isKept,
        // A fork may have tried another agent's prompt, so its prompt is used only when there is no other evidence.
        evidence: [
          Number(isNamed && matches.length > 0),
          lengthOf(original),
          Number(isNamed),
          lengthOf(kept),
        ],
      };
    })
    .sort(byEvidence);
  const [best, next] = candidates;
  if (best && (!next || byEvidence(best, next) !== 0)) return best;
  const message = !best
    ? `No prompt was found in the source of ${genome.name}.`
    : best.evidence.some(Boolean)
      ? `${best.agent.name} and ${next?.agent.name} have the same prompt, and this turn does not say whose it was.`
      : `None of the prompts in ${genome.name} is the one that this turn was sent.`;
  throw new ConclaveError('prompt_not_found', message, {
    hint: 'It may have changed since, or be made as the program runs. Open the agent in the DNA view to see its prompts.',
  });
}

/** The edits that give the source what a fork tried, with a sentence on each way in which it will still differ. */
export function keptChanges(
  genome: Genome,
  author: TurnAuthor,
  tried: TriedChange,
): { changes: PlanChange[]; notes: string[] } {
  const found = promptOfTurn(genome, author, tried.system);
  const notes: string[] = [];
  const values = [
    ...(tried.system === undefined || found.isKept
      ? []
      : [keptPrompt(found, author.system, tried.system, notes)]),
    ...(tried.model ? keptModel(found.agent, tried.model, notes) : []),
  ];
  return {
    notes,
    changes: values.map(([{ id }, value]) => ({ type: 'set', gene: geneKey(found.strand, id), value })),
  };
}

type Kept = [gene: LlmGene, value: string];

function keptPrompt(
  { agent, matches, isCurrent }: PromptOfTurn,
  from: string,
  to: string,
  notes: string[],
): Kept {
  const hint = 'Edit the prompt in the DNA view, or fork a newer turn.';
  if (!isCurrent)
    throw new ConclaveError(
      'prompt_changed',
      `The prompt of ${agent.name} has changed since this thread ran.`,
      { hint },
    );
  const unset = agent.genes[0] as LlmGene;
  if (matches.length === 0 && unset.computed) {
    throw new ConclaveError(
      'computed_prompt',
      `The code computes the prompt of ${agent.name}, so a text cannot be carried into it.`,
      {
        hint: 'Change that code, or replace it with text in the DNA view.',
      },
    );
  }
  // With no prompt in the source, all that was sent came from the framework.
  const places =
    matches.length > 0 ? matches : [{ gene: unset, match: { start: 0, end: 0, length: 0, fills: [] } }];
  const carried = places.map(({ gene, match }) => ({
    gene,
    ...carryChange(templateOf(gene), match, from, to),
  }));
  const { gene, text, lost, isWithin } =
    carried.find((each) => each.isWithin && each.lost.length === 0) ??
    carried.find((each) => each.isWithin) ??
    (carried[0] as (typeof carried)[number]);
  const around = textAround(
    from,
    matches.map(({ match }) => match),
  );
  const unheld = `The thread was also sent "${around.length > 80 ? `${around.slice(0, 79)}…` : around}", which the source's prompt lacks.`;
  if (!isWithin)
    notes.push(
      `${around ? unheld : 'The thread was also sent another prompt.'} The fork changed that, but code that adds it will go on doing so.`,
    );
  else if (around) notes.push(`${unheld} That text is not written into the prompt.`);
  if (lost.length > 0)
    notes.push(
      `The fork rewrote what ${lost.join(' and ')} stood for, so the prompt no longer has that placeholder.`,
    );
  return [gene, text];
}

function keptModel(
  { name, genes, unset }: LlmAgent,
  tried: NonNullable<TriedChange['model']>,
  notes: string[],
): Kept[] {
  const [model, provider] = ['model', 'provider'].map((kind) =>
    [...genes, ...unset].find((each) => each.kind === kind),
  );
  if (!model?.slot) {
    throw new ConclaveError('model_not_found', `The source of ${name} has no place that names its model.`, {
      hint: `Give it ${tried.to} where its client is made.`,
    });
  }
  if (model.computed) notes.push(`The model was the expression ${model.value}, which the name replaces.`);
  if (tried.providers)
    notes.push(
      `The loom does not say whether the fork used ${tried.providers.join(' or ')}, so the agent's provider stays. Check it in the DNA view.`,
    );
  if (tried.provider !== undefined && !provider)
    notes.push(
      `The fork used the provider ${tried.provider}. The code will go on calling the address that it does now.`,
    );
  return [
    [model, tried.to],
    ...(provider && tried.provider !== undefined ? [[provider, tried.provider] as Kept] : []),
  ];
}
