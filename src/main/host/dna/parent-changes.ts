import { join } from 'node:path';
import { z } from 'zod';
import { ConclaveError } from '../../../base/errors.ts';
import { type DocumentFile, documentFile } from '../../../base/node/document.ts';
import type { Genome } from '../../../dna/genome.ts';
import { changedParents, type ParentOf, remerge } from '../../../dna/merge/remerge.ts';
import { hasLineage } from '../../../dna/read/lineage.ts';
import type { Remerge, RemergeChoice, StaleMerge } from '../../../model/dna/views.ts';
import type { Agents } from '../agents/agents-service.ts';
import type { Core } from '../core.ts';
import type { SourceSnapshots } from './sources.ts';

/** For each merged agent, the digest of the parents' changes that the user has dealt with. */
const Dismissed = z.object({ digests: z.record(z.string(), z.string()) });

/** Finds the saved merges whose parents have changed, and brings them up to date. */
export class ParentChanges {
  readonly #agents: Agents;
  readonly #sources: SourceSnapshots;
  readonly #read: (folder: string) => Genome;
  readonly #dismissed: DocumentFile<z.infer<typeof Dismissed>>;

  constructor(
    { agents, workspace }: Core & { agents: Agents },
    sources: SourceSnapshots,
    read: (folder: string) => Genome,
  ) {
    this.#agents = agents;
    this.#sources = sources;
    this.#read = read;
    this.#dismissed = documentFile(join(workspace.data, 'dna', 'dismissed.json'), {
      version: 1,
      schema: Dismissed,
    });
  }

  staleMerges(): StaleMerge[] {
    const dismissed = this.#dismissed.read()?.digests ?? {};
    const read = this.#reader();
    const merges = this.#agents
      .list()
      .filter(({ name, agent, folder }) => name === agent && hasLineage(folder));
    return merges.flatMap(({ agent, folder }) => {
      const genome = read(folder);
      const changes = genome && changedParents(genome, this.#parentsOf(agent, read));
      return changes?.parents.length && changes.digest !== dismissed[agent] ? [{ agent, ...changes }] : [];
    });
  }

  dismiss({ agent, digest }: Pick<StaleMerge, 'agent' | 'digest'>): void {
    this.#dismissed.write({ digests: { ...this.#dismissed.read()?.digests, [agent]: digest } });
  }

  remerge(name: string, choices: Record<string, RemergeChoice>): Remerge {
    const { agent, folder, untrusted } = this.#agents.get(name);
    const saved = this.#read(folder);
    const parentOf = this.#parentsOf(agent, this.#reader());
    const { genome, files, notes } = remerge(saved, parentOf, choices);
    if (files.some(({ conflicts }) => conflicts.some(({ choice }) => !choice)))
      return { files, notes, source: null };
    const parents = this.#agents
      .list()
      .filter((each) => genome.strands.some(({ origin }) => origin.name === each.name));
    const source = this.#sources.add(genome, {
      kind: 'agent',
      name: agent,
      untrusted: untrusted ?? parents.find((parent) => parent.untrusted)?.untrusted,
      remerged: changedParents(saved, parentOf).digest,
    });
    return { files, notes, source };
  }

  /**
   * Returns a reader that reads each folder once. A broken folder counts as absent: the list of agents shows its
   * fault.
   */
  #reader(): (folder: string) => Genome | undefined {
    const genomes = new Map<string, Genome | undefined>();
    return (folder) => {
      try {
        if (!genomes.has(folder)) genomes.set(folder, this.#read(folder));
      } catch (error) {
        if (!(error instanceof ConclaveError)) throw error;
        genomes.set(folder, undefined);
      }
      return genomes.get(folder);
    };
  }

  #parentsOf(child: string, read: (folder: string) => Genome | undefined): ParentOf {
    return ({ origin }) => {
      const parent = this.#agents.list().find(({ name }) => name === origin.name);
      if (origin.kind !== 'agent' || !parent || parent.name === child) return undefined;
      return read(parent.folder)?.strands.find(({ name }) => name === origin.strand);
    };
  }
}
