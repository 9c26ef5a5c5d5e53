import type { z } from 'zod';
import { ConclaveError } from './errors.ts';

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { key: PropertyKey })[] | undefined;
}

/** The first few faults, each with its field. */
export function describeIssues(issues: readonly Issue[]): string {
  const describe = ({ path = [], message }: Issue) => {
    const field = path.map((step) => String(typeof step === 'object' ? step.key : step)).join('.');
    return field ? `${field}: ${message.replace(/^Invalid input: /, '')}` : message;
  };
  return `${issues.slice(0, 3).map(describe).join('; ').replace(/\.$/, '')}.`;
}

/** Checks what was read from `file`, and names the field that is wrong. */
export function validate<T>(schema: z.ZodType<T>, value: unknown, file: string): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  throw new ConclaveError('bad_field', describeIssues(parsed.error.issues), {
    where: { file },
    hint: 'Correct that field.',
  });
}

/** Throws for a format version newer than this release knows, before the file can be misread or overwritten. */
export function requireVersion(found: unknown, supported: number, file: string): void {
  if (typeof found !== 'number' || found <= supported) return;
  throw new ConclaveError(
    'newer_format',
    `This has format version ${found}; this Conclave reads up to ${supported}.`,
    {
      where: { file },
      hint: 'Update Conclave. The file was left as it is.',
    },
  );
}
