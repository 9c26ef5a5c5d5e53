import { ConclaveError, type ErrorInfo, errorInfo } from '../base/errors.ts';

/** An expected failure of a gate. The model reads it and the run goes on. */
export class GateError extends ConclaveError {
  constructor(code: string, message: string, hint?: string) {
    super(code, message, { hint, domain: 'gate', retry: 'no' });
  }
}

/** A call that a rule forbids. The model reads this too. */
export function policyError(code: string, message: string, hint?: string): ConclaveError {
  return new ConclaveError(code, message, { hint, domain: 'policy', retry: 'after_user_action' });
}

export function configError(code: string, message: string, hint: string): ConclaveError {
  return new ConclaveError(code, message, { hint, domain: 'config', retry: 'after_user_action' });
}

/** Whatever was thrown, with the domain and retryability that every error of the engine has. */
export function engineError(error: unknown, domain: ErrorInfo['domain'], code?: string): ErrorInfo {
  const info = errorInfo(error, code);
  return { ...info, domain: info.domain ?? domain, retry: info.retry ?? 'no' };
}

/** A failure to keep or to find a thread, whichever store or file it came from. */
export function storeFailure(error: unknown): ConclaveError {
  return ConclaveError.from(engineError(error, 'store', 'store_failed'));
}
