import { ConclaveError, type ErrorInfo } from './errors.ts';
import { isRecord } from './json.ts';
import { didYouMean } from './suggest.ts';

/**
 * Throws unless `options` is an object with only `known` keys. Agents run with their types stripped and unchecked,
 * so a misspelt option would otherwise be ignored. `subject` starts a sentence, as in `workspace()` or `The flow`.
 */
export function checkOptionNames(
  subject: string,
  options: unknown,
  known: readonly string[],
  { code, ...details }: Pick<ErrorInfo, 'code' | 'domain' | 'retry'>,
): asserts options is Record<string, unknown> {
  const listed = known.length > 0 ? `Its options are ${known.join(', ')}.` : 'It has none.';
  if (!isRecord(options)) {
    throw new ConclaveError('bad_option', `${subject} takes an object of options.`, {
      ...details,
      hint: listed,
    });
  }
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown === undefined) return;
  const hint = didYouMean(unknown, known) ?? listed;
  throw new ConclaveError(code, `${subject} has no option "${unknown}".`, { ...details, hint });
}
