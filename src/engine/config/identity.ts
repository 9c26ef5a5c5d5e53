import { Identity } from '../../model/engine/cantrip.ts';
import { checkOptions } from '../options.ts';
import { withOurNames } from './wards.ts';

/** Checks an identity from a program, a parent or a fork, and returns a frozen copy. A null field counts as left out. */
export function checkIdentity(fields: object): Identity {
  const given = Object.entries(withOurNames(fields)).filter(([, value]) => value !== null);
  return deepFreeze(structuredClone(checkOptions('The identity', Identity, Object.fromEntries(given))));
}

function deepFreeze<T>(value: T): T {
  if (typeof value === 'object' && value !== null) Object.values(value).forEach(deepFreeze);
  return Object.freeze(value);
}
