import { ConclaveError } from '../../base/errors.ts';

/** The regular expression of a `pattern` scorer. Throws for a source that is none. */
export function patternOf(source: string, ignoreCase = false): RegExp {
  // Unicode mode refuses escapes that other languages allow, such as `\-`, so it is on only where it is needed.
  const needsUnicode = /\\[pPu]\{|[\u{10000}-\u{10ffff}]/u.test(source);
  try {
    return new RegExp(source, `${ignoreCase ? 'i' : ''}${needsUnicode ? 'u' : ''}`);
  } catch (cause) {
    const hint = source.includes('(?i)')
      ? "Patterns are JavaScript's. In place of (?i), have the scorer ignore letter case: ignore_case."
      : "Patterns are JavaScript's.";
    throw new ConclaveError('bad_scorer', `${(cause as SyntaxError).message}.`, { hint, cause });
  }
}
