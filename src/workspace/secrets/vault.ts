import { createCipheriv, createDecipheriv, randomBytes, randomUUID } from 'node:crypto';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { z } from 'zod';
import { ConclaveError } from '../../base/errors.ts';
import { documentFile } from '../../base/node/document.ts';
import { whileLocked } from '../shared-file.ts';
import type { Workspace } from '../workspace.ts';

const KeyRecord = z.discriminatedUnion('keptIn', [
  z.object({ keptIn: z.literal('keyring'), id: z.string() }),
  z.object({ keptIn: z.literal('file'), key: z.string() }),
]);
type KeyRecord = z.infer<typeof KeyRecord>;

/** Encrypts with the workspace's own key, which is made on first use. */
export interface Vault {
  /** `file` means that the machine had no key ring, so the key is in a file that only the user can read. */
  protection(): KeyRecord['keptIn'] | undefined;
  seal(plain: Uint8Array): Buffer;
  unseal(sealed: Uint8Array): Buffer;
}

const IV_BYTES = 12;
const TAG_BYTES = 16;

export function openVault(workspace: Workspace): Vault {
  const path = join(workspace.data, 'key.json');
  const file = documentFile(path, { version: 1, schema: KeyRecord });
  let key: Buffer | undefined;

  function loadKey(whenMissing: () => KeyRecord): Buffer {
    if (key) return key;
    const record = file.read() ?? whenMissing();
    key = Buffer.from(record.keptIn === 'file' ? record.key : fetchKey(record.id), 'base64');
    return key;
  }

  /** It takes the lock, since a second process's new key would make what the first had sealed unreadable. */
  function storeNewKey(): KeyRecord {
    return whileLocked(workspace, () => {
      const record = file.read() ?? makeKey();
      file.write(record);
      return record;
    });
  }

  function refuse(message: string, cause?: unknown): never {
    throw new ConclaveError('wrong_key', message, {
      where: { file: path },
      hint: 'Restore it from the same backup as the data. Failing that, move secrets.json away and enter the secrets again.',
      cause,
    });
  }

  return {
    protection: () => file.read()?.keptIn,
    seal(plain) {
      const iv = randomBytes(IV_BYTES);
      const cipher = createCipheriv('aes-256-gcm', loadKey(storeNewKey), iv);
      return Buffer.concat([iv, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
    },
    unseal(sealed) {
      const known = loadKey(() => refuse("The workspace's key is missing."));
      try {
        const decipher = createDecipheriv('aes-256-gcm', known, sealed.subarray(0, IV_BYTES));
        decipher.setAuthTag(sealed.subarray(-TAG_BYTES));
        return Buffer.concat([decipher.update(sealed.subarray(IV_BYTES, -TAG_BYTES)), decipher.final()]);
      } catch (cause) {
        return refuse('This key does not open what the workspace has encrypted.', cause);
      }
    },
  };
}

/** Electron's safeStorage is not used, since the command line must read the same key as the window. */
function keyringEntry(id: string) {
  const { Entry } = createRequire(import.meta.url)('@napi-rs/keyring') as typeof import('@napi-rs/keyring');
  // Linux's other store, the kernel's, forgets everything at a restart.
  return new Entry('Conclave', id, { linux: { store: 'secret-service' } });
}

function makeKey(): KeyRecord {
  const key = randomBytes(32).toString('base64');
  if (process.env.CONCLAVE_KEYRING === 'off') return { keptIn: 'file', key };
  try {
    const id = randomUUID();
    keyringEntry(id).setPassword(key);
    return { keptIn: 'keyring', id };
  } catch {
    return { keptIn: 'file', key };
  }
}

function fetchKey(id: string): string {
  let cause: unknown;
  try {
    const key = keyringEntry(id).getPassword();
    if (key) return key;
  } catch (error) {
    cause = error;
  }
  throw new ConclaveError('keyring_locked', "The system's key ring did not give this workspace's key.", {
    hint: 'Unlock the key ring. On another machine, move key.json and secrets.json out of .conclave and enter the secrets again.',
    cause,
  });
}
