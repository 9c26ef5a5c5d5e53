import { ORPCError, ValidationError } from '@orpc/server';
import { ConclaveError, errorInfo } from '../../base/errors.ts';
import { describeIssues } from '../../base/validate.ts';

/** oRPC hides unknown errors from its caller. Our caller is the user, who needs the cause and the fix. */
export async function explainErrors<T>({ next }: { next(): Promise<T> }): Promise<T> {
  try {
    return await next();
  } catch (error) {
    const refused =
      error instanceof ORPCError && error.cause instanceof ValidationError ? error.cause : undefined;
    const info = refused ? { code: 'bad_input', message: describeIssues(refused.issues) } : errorInfo(error);
    if (!refused && !(error instanceof ConclaveError)) console.error(error);
    throw new ORPCError('CONCLAVE', { message: info.message, data: info });
  }
}
