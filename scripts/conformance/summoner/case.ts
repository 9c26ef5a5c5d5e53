import { throws } from 'node:assert/strict';
import { ConclaveError } from '../../../src/base/errors.ts';
import type { ArrowStyle } from '../../../src/model/agents/shape.ts';

/** One file of vectors: lists of cases, beside what they refer to. */
export interface Vectors {
  styles: Record<string, ArrowStyle>;
  triggers: Record<string, null>;
}

/** Throws when the case fails. Returns the reason when it passed as a declared difference. */
export type Check<Case> = (vector: Case, file: Vectors) => string | undefined | Promise<string | undefined>;

export interface RecordedError {
  error: unknown;
}

/** Checks that the input is refused with an error of ours. A crash does not count. */
export function refuses(action: () => unknown): undefined {
  throws(action, ConclaveError);
}

export function stylesOf(names: string[], file: Vectors): ArrowStyle[] {
  return names.flatMap((name) => file.styles[name] ?? []);
}
