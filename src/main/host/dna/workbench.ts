import { basename } from 'node:path';
import { ConclaveError } from '../../../base/errors.ts';
import { fileText, type Genome, toStrandName } from '../../../dna/genome.ts';
import { keptChanges, promptOfTurn } from '../../../dna/llm-genes/turns.ts';
import {
  chosenInheritance,
  type Donor,
  findInheritance,
  grantSecrets,
  type Inheritance,
  writeVariables,
} from '../../../dna/merge/inheritance.ts';
import { type Merge, merge, requireStrands } from '../../../dna/merge/merge.ts';
import { preview } from '../../../dna/merge/preview.ts';
import { readDocument } from '../../../dna/read/document.ts';
import { agentNameOf, readSource } from '../../../dna/read/source.ts';
import { withoutSecrets } from '../../../dna/secrets.ts';
import { writeDocument } from '../../../dna/write/document.ts';
import { writeFolder } from '../../../dna/write/folder.ts';
import { copyRunPermissions, resultFolder } from '../../../dna/write/result-folder.ts';
import type { Trial } from '../../../evaluation/trial/trial.ts';
import { applyPlanChange } from '../../../model/dna/changes.ts';
import { type MergePlan, newPlan } from '../../../model/dna/plan.ts';
import type { ForkEdit, TurnPrompt } from '../../../model/dna/saving.ts';
import type { MergePreview, OpenedSource, StateOccurrence } from '../../../model/dna/views.ts';
import { newAgentPath } from '../../../workspace/agents/folders.ts';
import { modelAccess } from '../../../workspace/model-access.ts';
import type { Agents } from '../agents/agents-service.ts';
import type { Core } from '../core.ts';
import type { Drafts } from './drafts.ts';
import { prepareInPlace } from './in-place.ts';
import { ParentChanges } from './parent-changes.ts';
import { type FinishedMerge, type SourceSnapshot, SourceSnapshots } from './sources.ts';
import { trialSides, untrustedParents } from './trial-sides.ts';
import { originOfTurn } from './turn-origins.ts';

type WorkbenchContext = Core & { agents: Agents };

/** What the DNA editor asks of the host. None of it runs an agent's code. */
export class Workbench {
  readonly parentChanges: ParentChanges;
  readonly #context: WorkbenchContext;
  readonly #sources: SourceSnapshots;

  constructor(context: WorkbenchContext, drafts: Drafts) {
    this.#context = context;
    this.#sources = new SourceSnapshots(context);

    this.parentChanges = new ParentChanges(context, this.#sources, (folder) => this.#read(folder));
    const readable = drafts.list();
    // A draft that cannot be read here may still need its sources.
    if (readable.length === drafts.ids().length)
      this.#sources.prune(readable.flatMap(({ plan }) => plan.sources));
  }

  get sources(): SourceSnapshots {
    return this.#sources;
  }

  openAgent(name: string): OpenedSource {
    this.#context.agents.refresh();
    const { agent, folder, untrusted } = this.#context.agents.get(name);
    return this.#sources.add(this.#read(folder), { kind: 'agent', name: agent, untrusted });
  }

  openFile(path: string, bytes: Uint8Array): OpenedSource {
    const from = { kind: 'file' as const, name: basename(path) };
    const genome = readDocument(bytes, { file: from.name, from, limits: this.#context.limits.get() });
    return this.#sources.add(this.#clean(genome), { ...from, untrusted: from.name });
  }

  preview(plan: MergePlan): MergePreview {
    const { result, sources } = this.#merge(plan);
    return preview(
      result,
      sources.map(({ opened }) => opened),
      this.#inheritance(result, sources),
      modelAccess(this.#context.workspace, this.#context.providers.list()),
    );
  }

  stateOccurrences(plan: MergePlan, strands: string[], state: string): StateOccurrence[] {
    // Renaming the state to its own name finds the same places that any new name would change.
    const probe = strands.reduce(
      (each, strand) => applyPlanChange(each, { type: 'renameState', strand, state, value: state }),
      plan,
    );
    const probed = this.#merge(probe).result.strands.filter(({ name }) => strands.includes(name));
    return probed.flatMap(({ renamings }) => renamings.at(-1)?.occurrences ?? []);
  }

  previewFile(plan: MergePlan, path: string): string {
    const text = fileText(resultFolder(this.#finished(plan).genome), path);
    if (text !== undefined) return text;
    throw new ConclaveError('not_found', 'The result has no such text file.', { where: { file: path } });
  }

  saveFolder(plan: MergePlan): { agent: string; folder: string } {
    const { workspace, agents } = this.#context;
    const { genome, sources, untrusted, inherited, root } = this.#finished(plan);
    const files = resultFolder(genome, root);
    const folder = freePath(workspace.agents, plan.name);
    const agent = agentNameOf(folder);
    writeFolder(folder, files, (draft) => {
      if (root) copyRunPermissions(root, draft, files);
      writeVariables(draft, inherited);
      if (untrusted) agents.markUntrusted(draft, untrusted);
    });
    grantSecrets(this.#context.grants, agent, inherited);
    for (const { opened, remerged } of sources)
      if (remerged) this.parentChanges.dismiss({ agent: opened.name, digest: remerged });
    agents.refresh();
    return { agent, folder };
  }

  inPlace(plan: MergePlan) {
    return prepareInPlace(this.#context, this.#finished(plan));
  }

  async promptOfTurn(id: string): Promise<TurnPrompt> {
    const { agent, author, tried } = await originOfTurn(this.#context, id);
    const source = this.openAgent(agent);
    const { key, where, isCurrent } = promptOfTurn(this.#sources.get(source.id).genome, author, tried.system);
    return { source, gene: key, where, isCurrent };
  }

  async editOfFork(id: string): Promise<ForkEdit> {
    const { agent, author, tried, changedMore } = await originOfTurn(this.#context, id);
    if (tried.system === undefined && !tried.model) {
      throw new ConclaveError(
        'nothing_to_keep',
        'This branch has no other prompt or model than its agent had.',
        {
          hint: 'Name a fork that was given another system prompt or another model.',
        },
      );
    }
    const source = this.openAgent(agent);
    const { changes, notes } = keptChanges(this.#sources.get(source.id).genome, author, tried);
    const plan = changes.reduce(applyPlanChange, newPlan(agent, [source.id]));
    const refused = this.preview(plan).findings.find(({ kind }) => kind === 'refused_edit');
    if (refused) throw new ConclaveError('refused_edit', `${refused.title}. ${refused.consequence}`);
    const more = changedMore
      ? ['The fork changed more than the prompt and the model. Only those are kept.']
      : [];
    return { plan, notes: [...notes, ...more] };
  }

  exportDna(plan: MergePlan) {
    const { genome } = this.#finished(plan);
    const text = writeDocument(genome, this.#context.limits.get().dnaBytes);
    return { fileName: `${toStrandName(plan.name)}_dna.json`, text, leftOut: genome.leftOut };
  }

  /** The names of the parents that a trial of the draft would run. */
  parentNames(plan: MergePlan): string[] {
    const { secrets, agents } = this.#context;
    return trialSides(this.#finished(plan), agents.list(), secrets).parents.map(({ name }) => name);
  }

  /** What a trial of the draft runs. Throws `untrusted` for code from outside, unless `trust` is set. */
  trialSides(input: { plan: MergePlan; trust: boolean }): Pick<Trial, 'parents' | 'result'> {
    const { secrets, agents } = this.#context;
    const finished = this.#finished(input.plan);
    const { sources } = finished;
    const origins = [
      ...sources.flatMap((each) => each.untrusted ?? []),
      ...untrustedParents(sources, agents.list()),
    ];
    const untrusted = [...new Set(origins)].join(', ');
    if (untrusted && !input.trust) {
      throw new ConclaveError(
        'untrusted',
        `A trial runs code from ${untrusted}, which you have not trusted yet.`,
        {
          hint: 'Read its source, and trust it if you know where it came from.',
          context: { origin: untrusted },
        },
      );
    }
    for (const source of sources) if (source.untrusted) this.#sources.trust(source.opened.id);
    return trialSides(finished, agents.list(), secrets);
  }

  #merge(plan: MergePlan): { result: Merge; sources: SourceSnapshot[] } {
    const sources = plan.sources.map((id) => this.#sources.get(id));
    return {
      result: merge(
        plan,
        sources.map(({ genome }) => genome),
      ),
      sources,
    };
  }

  /** Prepares the result to leave the editor, since the user may have typed a stored secret into a gene. */
  #finished(plan: MergePlan): FinishedMerge & { untrusted: string } {
    const { result, sources } = this.#merge(plan);
    requireStrands(result);
    const untrusted = [...new Set(sources.flatMap((source) => source.untrusted ?? []))].join(', ');
    const inherited = chosenInheritance(this.#inheritance(result, sources), plan);
    const first = sources[result.strands[0]?.source ?? 0]?.opened;
    const parent = this.#context.agents
      .list()
      .find(({ name }) => first?.kind === 'agent' && name === first.name);
    return {
      genome: this.#clean(result.genome),
      result,
      sources,
      untrusted,
      inherited,
      root: parent?.root ?? parent?.folder,
    };
  }

  #clean(genome: Genome): Genome {
    return withoutSecrets(genome, this.#context.secrets.mask);
  }

  #read(folder: string): Genome {
    return this.#clean(readSource(folder, { limits: this.#context.limits.get() }));
  }

  /** The variables and secrets that the parents have now. They are never part of a snapshot. */
  #inheritance({ strands }: Merge, sources: SourceSnapshot[]): Inheritance[] {
    const agents = this.#context.agents.list();
    const grants = this.#context.grants.list();
    const donor = (agent: string, strand: string): Donor[] => {
      const folder = agents.find(({ name }) => name === agent)?.folder;
      const secrets = grants.filter((grant) => grant.agents.includes(agent)).map(({ name }) => name);
      return folder ? [{ agent, folder, strand, secrets }] : [];
    };
    const heirs = strands.map(({ name, source, nameInSource, analysis }) => {
      const { opened, untrusted } = sources[source] as SourceSnapshot;
      const { origin } = analysis.source;
      // Code from outside may claim any origin, and must not be offered that agent's secrets.
      const asksOrigin = !untrusted && origin.kind === 'agent' && origin.name !== opened.name;
      const donors = [
        ...donor(opened.name, nameInSource),
        ...(asksOrigin ? donor(origin.name, origin.strand) : []),
      ];
      return { name, donors: opened.kind === 'agent' ? donors : [] };
    });
    return findInheritance(heirs, this.#context.secrets.mask);
  }
}

function freePath(parent: string, name: string): string {
  try {
    return newAgentPath(parent, name);
  } catch (error) {
    const taken = error instanceof ConclaveError && error.code === 'name_taken';
    throw taken ? ConclaveError.from({ ...error.info, code: 'already_exists' }) : error;
  }
}
