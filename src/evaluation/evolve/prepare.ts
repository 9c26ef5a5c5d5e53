import { existsSync } from 'node:fs';
import { ConclaveError, errorInfo } from '../../base/errors.ts';
import { formatCount, plural } from '../../base/format.ts';
import { mapStrings } from '../../base/map-strings.ts';
import { sortedByKey } from '../../dna/genome.ts';
import { writeDocument } from '../../dna/write/document.ts';
import type { MergePlan } from '../../model/dna/plan.ts';
import { FEWEST_CHANGES } from '../../model/evaluation/comparison.ts';
import { type Case, type Evaluation, inputsOf } from '../../model/evaluation/definition.ts';
import { sum } from '../../model/evaluation/statistics.ts';
import type { SearchEvent } from '../../model/evolve/events.ts';
import type { EvolutionEstimate, EvolutionRequest } from '../../model/evolve/evolution.ts';
import type { Space } from '../../model/evolve/space.ts';
import { formatDollars } from '../../model/loom/figures.ts';
import type { WorkspaceConfig } from '../../workspace/config.ts';
import { runsDatabase } from '../../workspace/workspace.ts';
import { estimateRun } from '../scoring/estimate.ts';
import { readEvaluation } from '../scoring/files/read.ts';
import { providerFor } from '../scoring/model-call.ts';
import { openRunStore } from '../scoring/run.ts';
import { foldText } from '../scoring/scorers/values.ts';
import { conditionsOf, digestOf } from './conditions.ts';
import { Family, type Parent } from './family.ts';
import { Journal } from './journal.ts';
import { Random } from './random.ts';
import { FIRST_CASES, splitCases } from './search.ts';

const MOST_CASES = 1000;
const MOST_PARENTS = 8;
const MOST_VARIABLES = 300;

const list = new Intl.ListFormat('en');

const DOLLAR_CAVEAT =
  "Before each model call, the price of its longest possible reply is set aside. A call can still pass the budget if its input is longer than estimated, or if it sets no max_tokens and its model's limit is not known.";

/** Equal for inputs that differ only in letter case, spacing or the order of their keys. */
const spellInput = (input: unknown): string =>
  JSON.stringify(input, (_, value) => {
    if (typeof value === 'string') return foldText(value, true).replace(/\s+/g, ' ');
    const isRecord = value?.constructor === Object;
    return isRecord ? Object.fromEntries(sortedByKey(Object.entries(value))) : value;
  });

/**
 * A case that repeats another, or is the start of another's conversation, would let the search see a held-out one.
 * So it is left out.
 */
export function usableCases(cases: Case[], seed: number): Case[] {
  const spelt = cases.map((each) => inputsOf(each).map(spellInput));
  const taken = new Set(spelt.flatMap((turns) => turns.map((_, count) => turns.slice(0, count).join('\n'))));
  const distinct = cases.filter((_, at) => {
    const key = spelt[at]?.join('\n') ?? '';
    return !taken.has(key) && taken.add(key);
  });
  return distinct.length > MOST_CASES
    ? new Random(seed, 'sample').shuffled(distinct).slice(0, MOST_CASES)
    : distinct;
}

/** An evolution that is ready to be shown to the user, and then to be created. Preparing one runs and writes nothing. */
export class PreparedEvolution {
  readonly #config: WorkspaceConfig;
  readonly #parents: Parent[];
  readonly #request: EvolutionRequest;
  readonly #evaluation: Evaluation;
  readonly #cases: Case[];
  readonly #family: Family;
  readonly #survey: ReturnType<Family['survey']>;

  /** `draft` has one source for each parent, in their order. */
  constructor(config: WorkspaceConfig, parents: Parent[], draft: MergePlan, request: EvolutionRequest) {
    if (parents.length === 0 || parents.length > MOST_PARENTS)
      throw new ConclaveError(
        'bad_parents',
        `An evolution takes from 1 to ${MOST_PARENTS} parents, and this has ${parents.length}.`,
      );
    this.#config = config;
    this.#parents = parents;
    this.#request = request;
    this.#evaluation = readEvaluation(config.workspace, request.evaluation);
    this.#cases = usableCases(this.#evaluation.cases, request.seed);
    this.#family = new Family(config, parents);
    this.#survey = this.#family.survey(draft, request);
  }

  estimate(): EvolutionEstimate {
    const { space, tools } = this.#survey;
    const { group } = this.#evaluation.settings;
    const others = group === undefined ? '' : ` So do the other agents of ${group}, with their tools.`;
    const effects =
      tools.length > 0
        ? `These tools really run, in every case that calls them: ${tools.join(', ')}. If one sends, pays or deletes, it will do so many times.${others}`
        : `The agents' code really runs in every case, with whatever it sends, pays or deletes.${others}`;
    const genes = space.variables.slice(1).map(({ id, kind, label, varies, options, genes: keys }) => ({
      id,
      kind,
      label,
      varies,
      options: options.map((option) => option.label),
      takesAlternatives: keys !== undefined,
    }));
    try {
      return { effects, genes, sentences: this.#sentences() };
    } catch (error) {
      if (!(error instanceof ConclaveError)) throw error;
      return { effects, genes, sentences: [], fault: errorInfo(error) };
    }
  }

  /** Writes its journal. Nothing has run yet. */
  create(): Journal {
    const { space } = this.#survey;
    const { name, file } = this.#evaluation;
    const { dnaBytes } = this.#config.limits.get();
    const start = {
      startedAt: Date.now(),
      request: { ...this.#request, alternatives: [] },
      evaluation: {
        name,
        file,
        cases: this.#cases.map(({ id }) => id),
        digest: digestOf(this.#evaluation, this.#cases),
        conditions: conditionsOf(this.#config, this.#evaluation, this.#family),
      },
      split: this.#split(),
      parents: this.#parents.map(({ genome, ...about }) => ({
        ...about,
        dna: writeDocument(genome, dnaBytes),
      })),
      space: mapStrings(space, this.#config.secrets.mask),
    };
    const from = [...this.#parents.keys()];
    const draft = space.bases
      .slice(from.length)
      .map(({ choices }): SearchEvent => ({ type: 'bred', choices, from }));
    return Journal.create(this.#config.workspace, start, draft);
  }

  /** Throws for whatever keeps the evolution from starting. */
  #split() {
    const { budget, seed, proposer } = this.#request;
    const { space } = this.#survey;
    if (space.variables.length > MOST_VARIABLES) {
      throw new ConclaveError(
        'too_many_genes',
        `These parents have ${space.variables.length} genes and paragraphs; the limit is ${MOST_VARIABLES}.`,
        {
          hint: 'Evolve fewer parents at a time.',
        },
      );
    }
    if (proposer) providerFor(this.#config, proposer);
    conditionsOf(this.#config, this.#evaluation, this.#family);
    const isWritten = ({ kind, varies }: Space['variables'][number]) =>
      varies && (kind === 'prompt' || kind === 'description');
    if (countChildren(space, this.#parents.length) === 0 && !(proposer && space.variables.some(isWritten))) {
      throw new ConclaveError('nothing_to_vary', 'No gene can vary, so there is no child to try.', {
        hint: 'Add a parent or an alternative, let another gene vary, or let a model propose prompts.',
      });
    }
    return splitCases(this.#cases.length, this.#parents.length, budget, seed);
  }

  #sentences(): string[] {
    const { search, heldOut } = this.#split();
    const { space, inherited, draftFault } = this.#survey;
    const { budget, proposer } = this.#request;
    const [parents, all] = [this.#parents.length, this.#evaluation.cases.length];
    const measuring = heldOut.length * (parents + 1);
    const children = countChildren(space, parents);
    const needed = proposer ? Infinity : (children + parents) * search.length + measuring;
    const most = Math.min(budget.cases ?? Infinity, needed);
    const limits = [
      budget.cases && plural(budget.cases, 'case run'),
      budget.dollars && formatDollars(budget.dollars),
    ];
    const fewer =
      needed < (budget.cases ?? Infinity)
        ? ` Trying every child takes only ${formatCount(needed)} runs.`
        : '';
    const sentences = [
      `It stops before it would pass ${limits.filter(Boolean).join(' or ')}.${fewer} ${this.#cost(most)}`,
      budget.dollars !== undefined && DOLLAR_CAVEAT,
      `It searches on ${plural(search.length, 'case')}, and holds out ${heldOut.length} to measure the best child once, which takes ${plural(measuring, 'run')}.`,
      heldOut.length < FEWEST_CHANGES &&
        `With fewer than ${FEWEST_CHANGES} held out, no gain can be shown. Add cases, or raise the budget.`,
      this.#cases.length < all &&
        `${formatCount(this.#cases.length)} of the ${formatCount(all)} cases are used: none that repeats or begins another, and at most ${formatCount(MOST_CASES)}.`,
      children > 0 &&
        `${children > 1e6 ? 'Over a million children are' : `Up to ${plural(children, 'child is', 'children are')}`} possible. Each is first tried on ${plural(Math.min(FIRST_CASES, search.length), 'case')}.`,
      proposer &&
        `${providerFor(this.#config, proposer).model} reads failing cases and proposes texts. Each proposal counts as a case run, and its cost counts too.`,
      inherited.length > 0 && `Children run with ${list.format(inherited)}, where their parent does.`,
      draftFault && `The draft's own choices are left out. ${draftFault.title}.`,
    ];
    return sentences.filter((each) => typeof each === 'string');
  }

  #cost(runs: number): string {
    const unknown = 'No earlier run of this evaluation says what a case costs.';
    if (!existsSync(runsDatabase(this.#config.workspace))) return unknown;
    const store = openRunStore(this.#config.workspace);
    try {
      const estimates = this.#parents.map(({ name }) =>
        estimateRun(store, this.#evaluation, name, { repeat: 1 }),
      );
      const each = Math.max(...estimates.map(({ dollars, planned }) => (dollars ?? Number.NaN) / planned));
      if (Number.isNaN(each)) return unknown;
      if (estimates.some(({ basis }) => basis?.isScripted))
        return 'A scripted model answered in an earlier run, so that does not say what a real one costs.';
      const whose = list.format(new Set(estimates.flatMap(({ basis }) => basis?.variant ?? [])));
      const proposals = this.#request.proposer ? ' Proposals cost extra.' : '';
      if (each === 0) return `An earlier run of ${whose} cost nothing.${proposals}`;
      const { dollars = Infinity } = this.#request.budget;
      const affordable = Math.min(runs, Math.floor(dollars / each));
      return `At the ${formatDollars(each)} that a case cost in an earlier run of ${whose}, that is about ${formatDollars(affordable * each)} for ${plural(affordable, 'run')}. Another model will cost otherwise.${proposals}`;
    } finally {
      store.close();
    }
  }
}

/** An upper bound, since the checks reject some. */
function countChildren({ bases, variables }: Space, parents: number): number {
  const ways = (base: number, within?: number): number =>
    variables.reduce((product, { options, varies, within: outer }, at) => {
      if (at === 0 || outer !== within) return product;
      const open = [...options.keys()].filter((option) =>
        varies ? options[option]?.changes[base] : option === bases[base]?.choices[at],
      );
      return product * Math.max(1, sum(open.map((option) => (option === 0 ? ways(base, at) : 1))));
    }, 1);
  return sum(bases.map((_, base) => ways(base))) - parents;
}
