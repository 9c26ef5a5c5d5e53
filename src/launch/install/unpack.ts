import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { documentFile } from '../../base/node/document.ts';
import { writeAtomically } from '../../base/node/files.ts';
import { digest, type Files, isCode, pathFault } from '../../dna/genome.ts';

/** Writes only the files that the DNA has changed since the last run, so that an agent's own data survives. */
export function unpack(root: string, files: Files): void {
  const record = documentFile(join(root, 'unpacked.json'), {
    version: 1,
    schema: z.object({ digests: z.record(z.string(), z.string()) }),
  });
  const before = new Map(Object.entries(record.read()?.digests ?? {}));
  const digests = new Map([...files].map(([path, content]) => [path, digest(content)]));
  for (const path of before.keys()) {
    if (!files.has(path) && isCode(path) && !pathFault(path)) rmSync(join(root, path), { force: true });
  }
  for (const [path, content] of files) {
    const file = join(root, path);
    if (before.get(path) !== digests.get(path) || !existsSync(file)) writeAtomically(file, content);
  }
  record.write({ digests: Object.fromEntries(digests) });
}
