import { join } from 'node:path';
import { z } from 'zod';
import { ConclaveError } from '../../base/errors.ts';
import { createMasker, type Masker, MIN_SECRET_LENGTH } from '../../base/mask.ts';
import { documentFile } from '../../base/node/document.ts';
import { Listeners } from '../../base/node/feed.ts';
import type { Workspace } from '../workspace.ts';
import { openVault, type Vault } from './vault.ts';

/** The workspace's secrets. `mask` and `pending` always follow the current values. */
export interface Secrets extends Masker, Vault {
  names(): string[];
  get(name: string): string | undefined;
  /** For making the same masker in another thread. */
  values(): string[];
  set(name: string, value: string): void;
  delete(name: string): void;
  onChange(listener: () => void): () => void;
}

export function openSecrets(workspace: Workspace): Secrets {
  const vault = openVault(workspace);
  const file = documentFile(join(workspace.data, 'secrets.json'), {
    version: 1,
    schema: z.object({ sealed: z.record(z.string(), z.base64()) }),
  });
  const listeners = new Listeners();
  const stored = Object.entries(file.read()?.sealed ?? {});
  let secrets = new Map(
    stored.map(([name, text]) => [name, vault.unseal(Buffer.from(text, 'base64')).toString()]),
  );
  let masker = createMasker([...secrets.values()]);

  function replace(entries: [string, string][]): void {
    const sealed = entries.map(([name, value]) => [name, vault.seal(Buffer.from(value)).toString('base64')]);
    file.write({ sealed: Object.fromEntries(sealed) });
    secrets = new Map(entries);
    masker = createMasker([...secrets.values()]);
    listeners.emit();
  }

  return {
    ...vault,
    mask: (text) => masker.mask(text),
    pending: (text) => masker.pending(text),
    names: () => [...secrets.keys()].sort(),
    get: (name) => secrets.get(name),
    values: () => [...secrets.values()],
    set(name, value) {
      if (!/^[A-Za-z_]\w*$/.test(name)) {
        throw new ConclaveError('bad_secret', `"${name}" cannot be the name of an environment variable.`, {
          hint: 'Use letters, digits and underscores, as in OPENAI_API_KEY.',
        });
      }
      if (value.length < MIN_SECRET_LENGTH) {
        throw new ConclaveError(
          'bad_secret',
          `A secret needs at least ${MIN_SECRET_LENGTH} characters to be masked.`,
          {
            hint: "Put a shorter value in the agent's environment instead.",
          },
        );
      }
      replace([...secrets, [name, value]]);
    },
    delete: (name) => replace([...secrets].filter(([other]) => other !== name)),
    onChange: listeners.add,
  };
}
