import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { BoundedMap } from '../../../base/bounded-map.ts';
import { ConclaveError } from '../../../base/errors.ts';
import { documentFile } from '../../../base/node/document.ts';
import { digest, type Genome } from '../../../dna/genome.ts';
import type { Inheritance } from '../../../dna/merge/inheritance.ts';
import type { Merge } from '../../../dna/merge/merge.ts';
import { readDocument } from '../../../dna/read/document.ts';
import { genomeShape } from '../../../dna/read/shape.ts';
import { writeDocument } from '../../../dna/write/document.ts';
import { type OpenedSource, Origin } from '../../../model/dna/views.ts';
import type { Core } from '../core.ts';
import { jsonFileIds } from './drafts.ts';

const Stored = z.object({
  kind: Origin.shape.kind,
  name: z.string(),
  /** Where its code came from, until the user trusts it. */
  untrusted: z.string().optional(),
  /** Set for a re-merge: the digest of the parents' changes that it has taken in. */
  remerged: z.string().optional(),
  dna: z.string(),
});
type Stored = z.infer<typeof Stored>;

export interface SourceSnapshot {
  opened: OpenedSource;
  genome: Genome;
  untrusted: string | undefined;
  remerged: string | undefined;
}

/** A plan's result, ready to leave the editor. */
export interface FinishedMerge {
  genome: Genome;
  result: Merge;
  sources: SourceSnapshot[];
  /** The variables and secrets that the user chose to give it. */
  inherited: Inheritance[];
  /** The folder of its first parent's code, while that is an agent of the workspace. */
  root: string | undefined;
}

const KEPT_IN_MEMORY = 16;
const KEPT_UNUSED_MS = 7 * 24 * 3600 * 1000;

/** Snapshots of what the editor has opened, so that a draft outlives its parents' changes and a restart. */
export class SourceSnapshots {
  readonly #core: Core;
  readonly #folder: string;
  readonly #loaded = new BoundedMap<string, SourceSnapshot>(KEPT_IN_MEMORY);

  constructor(core: Core) {
    this.#core = core;
    this.#folder = join(core.workspace.data, 'dna', 'sources');
  }

  add(genome: Genome, about: Omit<Stored, 'dna'>): OpenedSource {
    const stored = { ...about, dna: writeDocument(genome, this.#limits().dnaBytes) };
    const id = digest(JSON.stringify(stored)).slice(0, 24);
    // Writing the snapshot again keeps it from being pruned. The stored copy is kept, since it records any trust given.
    this.#file(id).write(this.#file(id).read() ?? stored);
    return this.get(id).opened;
  }

  get(id: string): SourceSnapshot {
    const source = this.#loaded.get(id) ?? this.#load(id);
    this.#loaded.set(id, source);
    return source;
  }

  trust(id: string): void {
    this.#file(id).write({ ...this.#read(id), untrusted: undefined });
    this.#loaded.delete(id);
  }

  /** Removes the snapshots that no draft uses and that have not been opened for a week. */
  prune(used: string[]): void {
    for (const id of jsonFileIds(this.#folder).filter((each) => !used.includes(each))) {
      const file = join(this.#folder, `${id}.json`);
      if (Date.now() - statSync(file).mtimeMs > KEPT_UNUSED_MS) rmSync(file);
    }
  }

  #load(id: string): SourceSnapshot {
    const { kind, name, untrusted, remerged, dna } = this.#read(id);
    const genome = readDocument(dna, { file: name, from: { kind, name }, limits: this.#limits() });
    return { opened: { id, kind, name, shape: genomeShape(genome) }, genome, untrusted, remerged };
  }

  #read(id: string): Stored {
    const stored = /^[\da-f]+$/.test(id) ? this.#file(id).read() : undefined;
    if (stored) return stored;
    throw new ConclaveError('unknown_source', 'One of the sources of this merge is no longer stored.', {
      hint: 'Remove it, and add the agent or the file again.',
      context: { source: id },
    });
  }

  /** Files that are within the limit must open, though as DNA they are in Base64 or escaped, and may have an ancestor. */
  #limits() {
    const limits = this.#core.limits.get();
    return { ...limits, dnaBytes: 3 * limits.dnaBytes };
  }

  #file(id: string) {
    // Escaping can double the DNA's size.
    const maxBytes = 3 * this.#limits().dnaBytes;
    return documentFile(join(this.#folder, `${id}.json`), { version: 1, schema: Stored, maxBytes });
  }
}
