// Node strips an agent's types without checking them, so nothing here can rely on them.

import { ConclaveError } from '../../base/errors.ts';
import { isRecord } from '../../base/json.ts';
import { checkOptionNames } from '../../base/options.ts';

export type OptionCheck = [description: string, fits: (value: unknown) => boolean];

export const aBoolean: OptionCheck = ['true or false', (value) => typeof value === 'boolean'];
export const aString: OptionCheck = ['a string', (value) => typeof value === 'string'];
export const anObject: OptionCheck = ['an object', isRecord];

/** Throws for an option that `checks` does not have, or that fails its check. */
export function checkOptionValues(
  subject: string,
  options: unknown,
  checks: Record<string, OptionCheck>,
): void {
  checkOptionNames(subject, options, Object.keys(checks), { code: 'bad_option' });
  for (const [key, [description, fits]] of Object.entries(checks)) {
    if (options[key] !== undefined && !fits(options[key])) {
      throw new ConclaveError('bad_option', `The option "${key}" must be ${description}.`);
    }
  }
}

export function checkRunOptions(options: unknown): void {
  checkOptionValues('run()', options, {
    host: aString,
    port: ['a number', (value) => typeof value === 'number' || typeof value === 'string'],
    config: ['a path or an object', (value) => typeof value === 'string' || isRecord(value)],
    signal: ['an AbortSignal', (value) => value instanceof AbortSignal],
  });
}
