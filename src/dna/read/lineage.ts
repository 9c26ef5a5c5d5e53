import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import type { Limits } from '../../base/limits.ts';
import { documentFile } from '../../base/node/document.ts';
import { Origin } from '../../model/dna/views.ts';
import { historyFrom, StrandHistory } from '../format.ts';
import type { StrandDna } from '../genome.ts';
import { isMergedFolder } from '../manifest.ts';

export const LINEAGE_FILE = 'lineage.json';
/** An edited copy is an ordinary project, so its lineage has a name that none of the project's files has. */
export const COPY_LINEAGE_FILE = '.conclave-lineage.json';
export const LINEAGE_VERSION = 1;

const Ancestor = z.record(z.string(), z.string());
const Lineage = z.object({
  ancestors: z.record(z.string(), Ancestor),
  strands: z.record(z.string(), StrandHistory).default({}),
});
const CopyLineage = z.object({ origin: Origin, ancestor: Ancestor, history: StrandHistory });

function readStored<T extends object>(
  file: string,
  schema: z.ZodType<T>,
  { dnaBytes }: Limits,
): T | undefined {
  return documentFile(file, { version: LINEAGE_VERSION, schema, maxBytes: 2 * dnaBytes }).read();
}

export const readMergeLineage = (folder: string, limits: Limits): z.infer<typeof Lineage> | undefined =>
  readStored(join(folder, LINEAGE_FILE), Lineage, limits);

/** What an edited copy knows of its parent. It is empty for any other agent. */
export function readCopyLineage(folder: string, limits: Limits): Partial<StrandDna> {
  const stored = readStored(join(folder, COPY_LINEAGE_FILE), CopyLineage, limits);
  if (!stored) return {};
  const { ancestorSettings, renamedStates } = historyFrom(stored.history);
  return {
    origin: stored.origin,
    ancestor: new Map(Object.entries(stored.ancestor)),
    ancestorSettings,
    renamedStates,
  };
}

/** Whether the agent in `folder` was made from others, whose later changes can be merged in. */
export const hasLineage = (folder: string): boolean =>
  isMergedFolder(folder) || existsSync(join(folder, COPY_LINEAGE_FILE));
