import { lstatSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ConclaveError } from '../../base/errors.ts';
import { readText, writeAtomically } from '../../base/node/files.ts';

// The mark is in the folder, so that it survives a rename, a copy and the trash. Its presence only
// restricts, so imported code gains nothing by shipping one.
export const trustMark = '.untrusted';

const mark = (folder: string) => join(folder, trustMark);

export function markUntrusted(folder: string, origin: string): void {
  rmSync(mark(folder), { recursive: true, force: true });
  writeAtomically(mark(folder), `${origin}\n`);
}

export function markTrusted(folder: string): void {
  rmSync(mark(folder), { recursive: true, force: true });
}

/** Throws `untrusted` for an agent that awaits trust. */
export function requireTrust({ untrusted }: { untrusted?: string }, name: string): void {
  if (untrusted === undefined) return;
  throw new ConclaveError('untrusted', `${name} came from ${untrusted}, and has not been trusted yet.`, {
    hint: 'It would run with all your rights. Read it, then trust it in the app or with `conclave trust`.',
    context: { agent: name },
  });
}

/** Where the folder came from, while it awaits trust. */
export function untrustedOrigin(folder: string): string | undefined {
  const unknown = 'an unknown source';
  try {
    if (!lstatSync(mark(folder), { throwIfNoEntry: false })) return undefined;
    return readText(mark(folder)).trim() || unknown;
  } catch {
    return unknown;
  }
}
