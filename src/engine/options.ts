import type { z } from 'zod';
import { isRecord } from '../base/json.ts';
import { didYouMean } from '../base/suggest.ts';
import { describeIssues } from '../base/validate.ts';
import { configError } from './errors.ts';

/**
 * Agents run with their types stripped and unchecked. A misspelt option would be ignored, and the limit, address
 * or question that it stood for would not hold.
 */
export function refuseStrayKeys(subject: string, options: unknown, known: readonly string[]): void {
  const listed = `Its options are ${known.join(', ')}.`;
  if (!isRecord(options)) throw configError('bad_option', `${subject} takes an object of options.`, listed);
  const stray = Object.keys(options).find((key) => !known.includes(key));
  if (stray === undefined) return;
  const hint = didYouMean(stray, known) ?? listed;
  throw configError('unknown_option', `${subject} has no option "${stray}".`, hint);
}

/** The options, with their defaults. `subject` is what takes them, such as `workspace()`. */
export function checkOptions<Schema extends z.ZodObject>(
  subject: string,
  schema: Schema,
  options: unknown,
): z.infer<Schema> {
  refuseStrayKeys(subject, options, Object.keys(schema.shape));
  const parsed = schema.safeParse(options);
  if (parsed.success) return parsed.data;
  const message = `${subject} has an option that is not valid: ${describeIssues(parsed.error.issues)}`;
  throw configError('bad_option', message, 'Correct that option.');
}
