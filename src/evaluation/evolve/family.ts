import { realpathSync } from 'node:fs';
import { basename, join } from 'node:path';
import { ConclaveError } from '../../base/errors.ts';
import { didYouMean } from '../../base/suggest.ts';
import { check } from '../../dna/check/index.ts';
import { digest, type Genome } from '../../dna/genome.ts';
import { cantrip } from '../../dna/llm-genes/frameworks/cantrip.ts';
import {
  chosenInheritance,
  findInheritance,
  type Inheritance,
  writeVariables,
} from '../../dna/merge/inheritance.ts';
import { type Merge, merge } from '../../dna/merge/merge.ts';
import { preview } from '../../dna/merge/preview.ts';
import { withoutSecrets } from '../../dna/secrets.ts';
import { writeDocument } from '../../dna/write/document.ts';
import { type MergePlan, newPlan } from '../../model/dna/plan.ts';
import type { FindingKind, MergeFinding, MergePreview, Origin } from '../../model/dna/views.ts';
import type { EvolutionRequest } from '../../model/evolve/evolution.ts';
import { normalized, optionSetting, type Space } from '../../model/evolve/space.ts';
import { agentName, isFolder, projectRoot } from '../../workspace/agents/folders.ts';
import type { WorkspaceConfig } from '../../workspace/config.ts';
import { modelAccess } from '../../workspace/model-access.ts';
import { parentContestant, writeGenome } from '../trial/contestants.ts';
import type { Contestant } from '../trial/play.ts';
import { brief, type Found, findVariables, modelOption } from './variables.ts';

export interface Parent {
  kind: Origin['kind'];
  name: string;
  genome: Genome;
  /** The agent's folder, for its variables, secrets and installed packages. A DNA file has none. */
  folder?: string;
  /** Where its code came from, if the user has not trusted that in the app. */
  untrusted?: string;
}

/** The warnings that rule a child out, as every error does. */
const FATAL_WARNINGS: FindingKind[] = [
  'missing_tool',
  'unfilled_placeholder',
  'unreachable_model',
  'missing_variable',
];

/** Some parents, and what the DNA editor would make of each choice among their genes. It runs no code. */
export class Family {
  readonly parents: Parent[];
  readonly #config: WorkspaceConfig;

  constructor(config: WorkspaceConfig, parents: Parent[]) {
    this.#config = config;
    // A parent may have been removed since a paused search began.
    this.parents = parents.map((each) =>
      each.folder && isFolder(each.folder) ? each : { ...each, folder: undefined },
    );
  }

  /** The children that a request allows. The first bases are the parents, and the draft follows if it is one more. */
  survey(draft: MergePlan, request: Pick<EvolutionRequest, 'vary' | 'alternatives'>) {
    const drafted = this.#preview(draft);
    const { strands, donors } = this.merge(draft);
    const alone = this.parents.map(({ name }, source) => {
      const runs = [...strands, ...donors].map((strand) => [strand.name, { runs: strand.source === source }]);
      const { strandNames, inherit } = draft;
      return {
        name,
        plan: {
          ...newPlan(draft.name, draft.sources),
          strandNames,
          inherit,
          strands: Object.fromEntries(runs),
        },
      };
    });
    const isEdited = [draft.genes, draft.strands, draft.fuses ?? []].some(
      (each) => Object.keys(each).length > 0,
    );
    // Of parents that take the same asks side by side, only the first would answer.
    const fault = drafted.findings.find(
      ({ severity, kind }) => severity === 'error' || (kind === 'double_answer' && !isEdited),
    );
    const hash = this.hash(draft);
    const isBase = !fault && alone.every(({ plan }) => this.hash(plan) !== hash);
    const bases = [
      ...alone,
      ...(isBase ? [{ name: isEdited ? 'the draft' : 'all the parents', plan: draft }] : []),
    ].map(({ name, plan }) => ({ name, plan: this.#inheriting(plan) }));

    const names = bases.map(({ name }) => name);
    const previews = bases.map(({ plan }) => this.#preview(plan));
    const options = names.map((label) => ({ label, changes: names.map(() => []) }));
    const found: Found[] = [
      {
        variable: { id: 'base', kind: 'base', label: 'Code', varies: true, options },
        own: [...names.keys()],
      },
      ...findVariables(previews, names),
    ];
    applyRequest(found, request, drafted);
    const space: Space = {
      bases: bases.map((base, at) => ({ ...base, choices: found.map(({ own }) => own[at] as number) })),
      variables: found.map(({ variable, within }) => ({
        ...variable,
        within: within === undefined ? undefined : found.findIndex((each) => each.variable.id === within),
      })),
    };
    for (const base of space.bases) base.choices = normalized(space, base.choices);

    const tools = previews
      .flatMap((each) => each.strands.flatMap(({ llmAgents }) => llmAgents))
      .flatMap(({ genes, framework }) =>
        // A cantrip's `done` only ends its run.
        genes.flatMap(({ kind, name }) =>
          kind === 'tool' && !(framework === cantrip.label && name === 'done') ? name : [],
        ),
      );
    const inherited = previews.flatMap(({ inheritance }) =>
      inheritance.flatMap(({ what, given }) => (given ? what : [])),
    );
    return {
      space,
      tools: [...new Set(tools)],
      inherited: [...new Set(inherited)],
      draftFault: isEdited ? fault : undefined,
    };
  }

  merge(plan: MergePlan): Merge {
    const merged = merge(
      plan,
      this.parents.map(({ genome }) => genome),
    );
    // An alternative or a proposal may hold a stored secret.
    return { ...merged, genome: withoutSecrets(merged.genome, this.#config.secrets.mask) };
  }

  /** Equal for plans that give the same agent. */
  hash(plan: MergePlan): string {
    return digest(writeDocument(this.merge(plan).genome, Infinity));
  }

  /** What the checks find that is reason enough not to run it. */
  faults(plan: MergePlan): MergeFinding[] {
    const merged = this.merge(plan);
    return check(merged, this.#inheritance(merged), this.#access()).filter(
      ({ severity, kind, settled }) => severity === 'error' || (FATAL_WARNINGS.includes(kind) && !settled),
    );
  }

  parentContestant(index: number): Contestant {
    const { name, genome, folder } = this.parents[index] as Parent;
    return parentContestant(name, genome, folder);
  }

  childContestant(name: string, plan: MergePlan): Contestant {
    const merged = this.merge(plan);
    // The user may have granted the parent a secret since the search began.
    const inherited = chosenInheritance(this.#inheritance(merged), this.#inheriting(plan));
    const { name: agent, folder } = this.parents[merged.strands[0]?.source ?? 0] as Parent;
    const secrets = inherited.flatMap((each) =>
      each.kind === 'secret' ? [[each.name, this.#config.secrets.get(each.name) ?? '']] : [],
    );
    return {
      name,
      prepare(scratch) {
        const copy = writeGenome(scratch, merged.genome, folder && projectRoot(folder));
        writeVariables(copy, inherited);
        return { folder: copy, secrets: Object.fromEntries(secrets), agent };
      },
    };
  }

  /** A parent's code needs the variables and secrets that it had, so it gets all that the user has not refused it. */
  #inheriting(plan: MergePlan): MergePlan {
    const all = this.#inheritance(this.merge(plan)).map(({ id }) => [id, plan.inherit?.[id] ?? true]);
    return { ...plan, inherit: Object.fromEntries(all) };
  }

  #inheritance({ strands }: Merge): Inheritance[] {
    const heirs = strands.map(({ name, source, nameInSource: strand }) => {
      const { name: agent, folder } = this.parents[source] as Parent;
      return { name, donors: folder ? [{ agent, folder, strand, secrets: this.#secretsOf(folder) }] : [] };
    });
    return findInheritance(heirs, this.#config.secrets.mask);
  }

  /** Secrets are granted by name, and a folder from elsewhere may have the name of one of the workspace's agents. */
  #secretsOf(folder: string): string[] {
    const { workspace, grants } = this.#config;
    const listed = join(workspace.agents, basename(folder));
    if (!isFolder(listed) || realpathSync(listed) !== realpathSync(folder)) return [];
    return grants
      .list()
      .flatMap(({ name, agents }) => (agents.includes(agentName(basename(folder))) ? name : []));
  }

  #access() {
    return modelAccess(this.#config.workspace, this.#config.providers.list());
  }

  #preview(plan: MergePlan): MergePreview {
    const merged = this.merge(plan);
    return preview(merged, [], this.#inheritance(merged), this.#access());
  }
}

/** Ticks the variables that the user has, and adds the user's alternatives to their options. */
function applyRequest(
  found: Found[],
  { vary, alternatives }: Pick<EvolutionRequest, 'vary' | 'alternatives'>,
  drafted: MergePreview,
): void {
  function named(id: string, among: Found[], what: string): Found['variable'] {
    const match =
      among.find(({ variable }) => variable.id === id) ??
      among.find(({ variable }) => variable.genes?.includes(id));
    if (match) return match.variable;
    throw new ConclaveError('unknown_gene', `${id} is no ${what}.`, {
      hint:
        didYouMean(
          id,
          among.map(({ variable }) => variable.id),
        ) ?? 'List the genes with --dry-run.',
    });
  }
  for (const [id, varies] of Object.entries(vary))
    named(id, found.slice(1), 'gene that can vary').varies = varies;
  for (const { variable, within } of found)
    if (variable.kind === 'paragraph') variable.varies &&= named(within ?? '', found, 'prompt').varies;

  const agents = drafted.strands.flatMap(({ llmAgents }) => llmAgents);
  const writable = found.filter(({ variable }) => variable.genes);
  for (const { gene, value, provider } of alternatives) {
    const variable = named(gene, writable, 'prompt, model or tool whose text can be set');
    const option =
      variable.kind === 'model'
        ? modelOption(agents, variable, value, provider)
        : optionSetting(variable, brief(value), value);
    if (!variable.options.some(({ label, text }) => label === option.label && text === option.text))
      variable.options.push(option);
  }
}
