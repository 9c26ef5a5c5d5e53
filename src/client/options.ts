// Node strips an agent's types without checking them, so nothing here can rely on them.

import { ConclaveError } from '../base/errors.ts';
import { isRecord } from '../base/json.ts';
import { didYouMean } from '../base/suggest.ts';

export type Check = [description: string, fits: (value: unknown) => boolean];

export const aBoolean: Check = ['true or false', (value) => typeof value === 'boolean'];
export const aString: Check = ['a string', (value) => typeof value === 'string'];
export const anObject: Check = ['an object', isRecord];

/** Throws for an option that `checks` does not have, or that fails its check. */
export function checkOptions(owner: string, options: unknown, checks: Record<string, Check>): void {
  const known = Object.keys(checks);
  const takes = `It takes ${known.join(', ') || 'none'}.`;
  if (!isRecord(options)) {
    throw new ConclaveError('bad_option', `The options of ${owner} must be an object.`, { hint: takes });
  }
  for (const [key, value] of Object.entries(options)) {
    const [description, fits] = (Object.hasOwn(checks, key) && checks[key]) || [];
    if (!fits) {
      throw new ConclaveError('bad_option', `"${key}" is not an option of ${owner}.`, {
        hint: didYouMean(key, known) ?? takes,
      });
    }
    if (value !== undefined && !fits(value)) {
      throw new ConclaveError('bad_option', `The option "${key}" must be ${description}.`);
    }
  }
}

export function checkRunOptions(options: unknown): void {
  checkOptions('run()', options, {
    host: aString,
    port: ['a number', (value) => typeof value === 'number' || typeof value === 'string'],
    config: ['a path or an object', (value) => typeof value === 'string' || isRecord(value)],
    signal: ['an AbortSignal', (value) => value instanceof AbortSignal],
  });
}
