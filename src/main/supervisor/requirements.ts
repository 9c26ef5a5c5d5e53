import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ConclaveError } from '../../model/errors.ts';
import { readText, writeAtomically } from '../../system/files.ts';

/** Adds a line to the folder's `requirements.txt`, unless it is there. */
export function addRequirement(folder: string, requirement: string): void {
  // An agent's own error suggests the name, so it must not be able to pass an option or a URL to pip.
  if (!/^[A-Za-z0-9][\w.-]*(?:\[[\w,-]+\])?(?:[=<>~!]=?[\w.*]+)?$/.test(requirement)) {
    throw new ConclaveError('bad_package', `"${requirement}" is not the name of a Python package.`, {
      hint: 'For anything but a name and a version, edit requirements.txt.',
    });
  }
  const file = join(folder, 'requirements.txt');
  const text = existsSync(file) ? readText(file).trimEnd() : '';
  if (text.split('\n').includes(requirement)) return;
  writeAtomically(file, `${text}${text && '\n'}${requirement}\n`);
}
