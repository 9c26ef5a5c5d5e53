import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { ConclaveError } from '../../base/errors.ts';
import { createMasker, isPlaceholderKey, type Masker, MIN_SECRET_LENGTH } from '../../base/mask.ts';
import { FileValue, SharedFile } from '../shared-file.ts';
import type { Workspace } from '../workspace.ts';
import { recordInUse, valuesInUse } from './in-use.ts';
import { openVault, type Vault } from './vault.ts';

/**
 * The workspace's secrets, as the file has them now. A value that is replaced or deleted stays masked until this
 * process ends, since an agent may still hold it, or a peer that the agent told.
 */
export interface Secrets extends Masker, Vault {
  names(): string[];
  get(name: string): string | undefined;
  /** Every value that is masked, for making the same masker in another thread. */
  values(): string[];
  /** Whether this is a model's key that is only a stand-in word, such as `ollama`. Those are not masked. */
  isPlaceholder(name: string): boolean;
  /** The named secrets as variables for an agent. Other processes keep them masked while this one lives. */
  handOut(names: string[]): Record<string, string>;
  set(name: string, value: string): void;
  delete(name: string): void;
  onChange(listener: () => void): () => void;
  /** Tells listeners of what other processes have changed. Throws if the file has become faulty. */
  refresh(): void;
}

const Stored = z.object({ sealed: z.record(z.string(), z.base64()) });
type Stored = z.infer<typeof Stored>;

/** A password may well be a short word, so only a model's key is ever taken for a placeholder. */
const isPlaceholder = (name: string, value: string) =>
  /^PROVIDER_KEY_|_API_KEY$|^ANTHROPIC_AUTH_TOKEN$/.test(name) && isPlaceholderKey(value);

export function openSecrets(workspace: Workspace): Secrets {
  const vault = openVault(workspace);
  const file = new SharedFile(workspace, 'secrets.json', { version: 1, schema: Stored });
  const masked = new Set(valuesInUse(workspace, vault));
  let masker: Masker;

  const secrets = new FileValue<Stored | undefined, Map<string, string>>(
    () => file.read(),
    (stored, before) => {
      const now = new Map<string, string>();
      for (const [name, sealed] of Object.entries(stored?.sealed ?? {})) {
        const value = vault.unseal(Buffer.from(sealed, 'base64')).toString();
        now.set(name, value);
        if (!isPlaceholder(name, value)) masked.add(value);
      }
      masker = createMasker([...masked]);
      return before && isDeepStrictEqual(now, before) ? before : now;
    },
  );

  function update(change: (sealed: [string, string][]) => [string, string][]): void {
    file.update((stored) => ({ sealed: Object.fromEntries(change(Object.entries(stored?.sealed ?? {}))) }));
    secrets.refresh();
  }

  return {
    ...vault,
    mask: (text) => masker.mask(text),
    pending: (text) => masker.pending(text),
    names: () => [...secrets.get().keys()].sort(),
    get: (name) => secrets.get().get(name),
    values() {
      secrets.get();
      return [...masked];
    },
    isPlaceholder(name) {
      const value = secrets.get().get(name);
      return value !== undefined && !masked.has(value);
    },
    handOut(names) {
      const given = [...secrets.get()].filter(([name]) => names.includes(name));
      const values = given.map(([, value]) => value).filter((value) => masked.has(value));
      recordInUse(workspace, vault, values);
      return Object.fromEntries(given);
    },
    set(name, value) {
      checkSecret(name, value);
      update((others) => [...others, [name, vault.seal(Buffer.from(value)).toString('base64')]]);
    },
    delete: (name) => update((all) => all.filter(([other]) => other !== name)),
    onChange: secrets.changes.add,
    refresh: () => secrets.refresh(),
  };
}

/** Stands in for secrets that cannot be read. It holds none, and throws `reason` at any use of the key. */
export function noSecrets(reason: unknown): Secrets {
  const refuse = (): never => {
    throw reason;
  };
  return {
    ...createMasker([]),
    protection: () => undefined,
    seal: refuse,
    unseal: refuse,
    set: refuse,
    delete: refuse,
    names: () => [],
    values: () => [],
    get: () => undefined,
    isPlaceholder: () => false,
    handOut: () => ({}),
    onChange: () => () => {},
    refresh() {},
  };
}

function checkSecret(name: string, value: string): void {
  if (!/^[A-Za-z_]\w*$/.test(name)) {
    throw new ConclaveError('bad_secret', `"${name}" cannot be the name of an environment variable.`, {
      hint: 'Use letters, digits and underscores, as in OPENAI_API_KEY.',
    });
  }
  const { length } = value.trim();
  if (length === 0)
    throw new ConclaveError('bad_secret', 'The value is empty.', { hint: 'Type or paste it.' });
  if (length >= MIN_SECRET_LENGTH || isPlaceholder(name, value)) return;
  throw new ConclaveError(
    'bad_secret',
    `A secret needs at least ${MIN_SECRET_LENGTH} characters to be masked.`,
    {
      hint: "Put a shorter value in the agent's environment instead.",
    },
  );
}
