// Node strips an agent's types without checking them, so nothing here can rely on them.

import { ConclaveError } from '../../base/errors.ts';
import { isRecord } from '../../base/json.ts';
import { checkOptionNames } from '../../base/options.ts';
import { Ask } from '../../model/asking/wire.ts';

export type OptionCheck = [description: string, fits: (value: unknown) => boolean];

export const aBoolean: OptionCheck = ['true or false', (value) => typeof value === 'boolean'];
export const aString: OptionCheck = ['a string', (value) => typeof value === 'string'];
const aSignal: OptionCheck = ['an AbortSignal', (value) => value instanceof AbortSignal];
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

export function checkAskOptions(options: unknown): void {
  checkOptionValues('ask()', options, {
    timeoutMs: [
      'a number of milliseconds above 0, and at most a week',
      (value) => Ask.shape.timeout_ms.safeParse(value).success,
    ],
    conversation: aString,
    signal: aSignal,
    onText: ['a function', (value) => typeof value === 'function'],
  });
}

export function checkRunOptions(options: unknown): void {
  checkOptionValues('run()', options, {
    host: aString,
    port: ['a number', (value) => typeof value === 'number' || typeof value === 'string'],
    config: ['a path or an object', (value) => typeof value === 'string' || isRecord(value)],
    signal: aSignal,
  });
}
