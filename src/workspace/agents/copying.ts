import { accessSync, constants, lstatSync } from 'node:fs';
import { ConclaveError } from '../../base/errors.ts';

const MAX_FILES = 100_000;
const MAX_GIGABYTES = 2;

/**
 * Says of each path whether a copy of the agent in `folder` takes it. A socket or a pipe belongs to a running program,
 * and is left out. It throws, with `hint`, at what cannot be read and once the copy has grown too large.
 */
export function copyFilter(folder: string, hint: string): (path: string) => boolean {
  let files = 0;
  let bytes = 0;
  return (path) => {
    const stats = lstatSync(path);
    if (stats.isSymbolicLink()) return true;
    if (!stats.isFile() && !stats.isDirectory()) return false;
    try {
      accessSync(path, constants.R_OK);
    } catch (cause) {
      const where = { file: path };
      throw new ConclaveError('unreadable', 'This may not be read, so it cannot be copied.', {
        where,
        hint,
        cause,
      });
    }
    bytes += stats.size;
    if (++files <= MAX_FILES && bytes <= MAX_GIGABYTES * 1024 ** 3) return true;
    const limit = files > MAX_FILES ? `${MAX_FILES.toLocaleString('en')} files` : `${MAX_GIGABYTES} GB`;
    throw new ConclaveError('too_large', `This holds over ${limit}, which is too much to copy.`, {
      where: { file: folder },
      hint,
    });
  };
}
