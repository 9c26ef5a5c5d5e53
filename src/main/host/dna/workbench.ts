import { basename } from 'node:path';
import { ConclaveError } from '../../../base/errors.ts';
import type { Deployment } from '../../../deployment/deployment.ts';
import { type Genome, textOf, toStrandName } from '../../../dna/genome.ts';
import { isMergedFolder } from '../../../dna/manifest.ts';
import { type Merge, merge, requireStrands } from '../../../dna/merge/merge.ts';
import { preview } from '../../../dna/merge/preview.ts';
import { changedParents, type ParentOf, remerge } from '../../../dna/merge/remerge.ts';
import { readDocument } from '../../../dna/read/document.ts';
import { agentNameOf, readSource } from '../../../dna/read/source.ts';
import { withoutSecrets } from '../../../dna/secrets.ts';
import { writeDocument } from '../../../dna/write/document.ts';
import { writeFolder } from '../../../dna/write/folder.ts';
import { mergedFolder } from '../../../dna/write/merged-folder.ts';
import { runTrial } from '../../../evaluation/trial/trial.ts';
import { readDotenv } from '../../../launch/project.ts';
import type { MergePlan } from '../../../model/dna/plan.ts';
import type {
  MergePreview,
  OpenedSource,
  Remerge,
  RemergeChoice,
  StaleMerge,
  TrialReport,
} from '../../../model/dna/views.ts';
import { newAgentPath } from '../../../workspace/agents/folders.ts';
import type { Agents } from '../agents/agents-service.ts';
import type { Core } from '../core.ts';
import type { Drafts } from './drafts.ts';
import { type SourceSnapshot, SourceSnapshots } from './sources.ts';

type Context = Core & { agents: Agents; deployment: Deployment };

/** What the DNA editor asks of the host. Only `trial` runs an agent's code, and never in this process. */
export class Workbench {
  readonly #context: Context;
  readonly #sources: SourceSnapshots;
  readonly #closing = new AbortController();
  readonly #trials = new Set<Promise<unknown>>();

  constructor(context: Context, drafts: Drafts) {
    this.#context = context;
    this.#sources = new SourceSnapshots(context);
    const readable = drafts.list();
    // A draft that cannot be read here may still need its sources.
    if (readable.length === drafts.ids().length)
      this.#sources.prune(readable.flatMap(({ plan }) => plan.sources));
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
    );
  }

  previewFile(plan: MergePlan, path: string): string {
    const text = textOf(mergedFolder(this.#finished(plan).genome), path);
    if (text !== undefined) return text;
    throw new ConclaveError('not_found', 'The result has no such text file.', { where: { file: path } });
  }

  saveFolder(plan: MergePlan): { agent: string; folder: string } {
    const { workspace, agents } = this.#context;
    const { genome, untrusted } = this.#finished(plan);
    const folder = freePath(workspace.agents, plan.name);
    writeFolder(folder, mergedFolder(genome), (draft) => {
      if (untrusted) agents.markUntrusted(draft, untrusted);
    });
    agents.refresh();
    return { agent: agentNameOf(folder), folder };
  }

  exportDna(plan: MergePlan) {
    const { genome } = this.#finished(plan);
    const text = writeDocument(genome, this.#context.limits.get().dnaBytes);
    return { fileName: `${toStrandName(plan.name)}_dna.json`, text, leftOut: genome.leftOut };
  }

  async trial(
    input: { plan: MergePlan; messages: string[]; trust: boolean },
    signal?: AbortSignal,
  ): Promise<TrialReport> {
    const { workspace, limits, secrets, agents, deployment } = this.#context;
    const { genome, sources, untrusted } = this.#finished(input.plan);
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

    // DNA leaves .env out, yet the parents may not start without theirs.
    const homes = agents
      .list()
      .filter(({ name }) => sources.some(({ opened }) => opened.kind === 'agent' && opened.name === name));
    const running = runTrial({
      deployment,
      secrets: Object.assign({}, ...homes.map(({ folder }) => deployment.grantedTo(folder))),
      env: Object.assign(
        {},
        ...homes.map(({ folder }) => readDotenv([workspace.root, folder], limits.get())),
      ),
      parents: sources.map((source) => ({ id: source.opened.id, genome: source.genome })),
      result: genome,
      messages: input.messages,
      mask: secrets.mask,
      signal: AbortSignal.any([this.#closing.signal, ...(signal ? [signal] : [])]),
    });
    this.#trials.add(running);
    return running.finally(() => this.#trials.delete(running));
  }

  staleMerges(): StaleMerge[] {
    const merges = this.#context.agents
      .list()
      .filter(({ name, agent, folder }) => name === agent && isMergedFolder(folder));
    return merges.flatMap(({ agent, folder }) => {
      const genome = this.#readIfSound(folder);
      const parents = genome ? changedParents(genome, this.#parentsOf(agent)) : [];
      return parents.length > 0 ? [{ agent, parents }] : [];
    });
  }

  remerge(name: string, choices: Record<string, RemergeChoice>): Remerge {
    const { agents } = this.#context;
    const { agent, folder, untrusted } = agents.get(name);
    const { genome, files } = remerge(this.#read(folder), this.#parentsOf(agent), choices);
    if (files.some(({ conflicts }) => conflicts.some(({ choice }) => !choice)))
      return { files, source: null };
    const parents = agents
      .list()
      .filter((each) => genome.strands.some(({ origin }) => origin.name === each.name));
    const outside = untrusted ?? parents.find((parent) => parent.untrusted)?.untrusted;
    return { files, source: this.#sources.add(genome, { kind: 'agent', name: agent, untrusted: outside }) };
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.allSettled(this.#trials);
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

  /** The result as it may leave the editor: the user may have typed a stored secret into a gene. */
  #finished(plan: MergePlan) {
    const { result, sources } = this.#merge(plan);
    requireStrands(result);
    const untrusted = [...new Set(sources.flatMap((source) => source.untrusted ?? []))].join(', ');
    return { genome: this.#clean(result.genome), sources, untrusted };
  }

  #clean(genome: Genome): Genome {
    return withoutSecrets(genome, this.#context.secrets.mask);
  }

  #read(folder: string): Genome {
    return this.#clean(readSource(folder, { limits: this.#context.limits.get() }));
  }

  /** A broken folder shows its fault in the list of agents, and is no reason to offer a re-merge. */
  #readIfSound(folder: string): Genome | undefined {
    try {
      return this.#read(folder);
    } catch (error) {
      if (error instanceof ConclaveError) return undefined;
      throw error;
    }
  }

  #parentsOf(child: string): ParentOf {
    return ({ origin }) => {
      const parent = this.#context.agents.list().find(({ name }) => name === origin.name);
      if (origin.kind !== 'agent' || !parent || parent.name === child) return undefined;
      return this.#readIfSound(parent.folder)?.strands.find(({ name }) => name === origin.strand);
    };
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
