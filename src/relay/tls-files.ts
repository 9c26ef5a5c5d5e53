import { resolve } from 'node:path';
import { ConclaveError } from '../base/errors.ts';
import { readText } from '../base/node/files.ts';

/** A certificate and its key as PEM text, from paths relative to `folder`. */
export function readTls(certFile: string | undefined, keyFile: string | undefined, folder: string) {
  if (!certFile && !keyFile) return undefined;
  if (certFile && keyFile)
    return { cert: readText(resolve(folder, certFile)), key: readText(resolve(folder, keyFile)) };
  throw new ConclaveError('bad_tls', 'TLS needs both a certificate and its key.', {
    hint: 'Name both files, or neither.',
  });
}
