import { existsSync, statSync } from 'node:fs';
import { defaultLimits } from '../../base/limits.ts';
import { readBytes } from '../../base/node/files.ts';
import { decodeExactly, encodeLike } from '../../base/text.ts';
import { withLineEndsOf } from '../edit/text.ts';
import { asContent } from '../read/files.ts';

export const savedBytes = (file: string): Uint8Array | undefined =>
  existsSync(file) && statSync(file).isFile() ? readBytes(file, 8 * defaultLimits.dnaBytes) : undefined;

/**
 * `text` in the encoding and line ends of the file that it was read from. Reading gives all source LF and no
 * byte-order mark, and an edit must not show in the lines that it left alone.
 */
export function asSaved(path: string, text: string, saved: Uint8Array | undefined): string | Uint8Array {
  const read = saved && asContent(path, saved);
  if (!saved || typeof read !== 'string' || Buffer.from(read).equals(saved)) return text;
  if (read === text) return saved;
  return encodeLike(saved, withLineEndsOf(decodeExactly(saved, path), text));
}
