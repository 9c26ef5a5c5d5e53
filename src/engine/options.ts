import type { z } from 'zod';
import { checkOptionNames } from '../base/options.ts';
import { describeIssues } from '../base/validate.ts';
import { configError } from './errors.ts';

export function refuseStrayKeys(subject: string, options: unknown, known: readonly string[]): void {
  checkOptionNames(subject, options, known, {
    code: 'unknown_option',
    domain: 'config',
    retry: 'after_user_action',
  });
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
