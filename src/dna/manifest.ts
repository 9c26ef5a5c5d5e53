import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { isRecord } from '../base/json.ts';
import { readJson } from '../base/node/files.ts';
import { requireVersion, validate } from '../base/validate.ts';
import { joined, StrandHeader } from './format.ts';

export const MANIFEST_FILE = 'merge.json';
export const MANIFEST_VERSION = 1;

export const strandFolder = (strand: string): string => `strands/${strand}`;

/** How a merged folder's strands are joined. */
const Manifest = joined(StrandHeader).safeExtend({ version: z.literal(MANIFEST_VERSION) });
type Manifest = z.infer<typeof Manifest>;

export function isMergedFolder(folder: string): boolean {
  return existsSync(join(folder, MANIFEST_FILE)) && existsSync(join(folder, 'strands'));
}

export function readManifest(folder: string): Manifest {
  const file = join(folder, MANIFEST_FILE);
  const json = readJson(file);
  if (isRecord(json)) requireVersion(json.version, MANIFEST_VERSION, file);
  return validate(Manifest, json, file);
}
