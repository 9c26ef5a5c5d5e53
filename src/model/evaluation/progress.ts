import { ConclaveError, type ErrorInfo } from '../../base/errors.ts';

/** A long job says what it is doing, and then how it ended. */
export type Progress<Result> =
  | { type: 'working'; doing: string }
  | { type: 'done'; result: Result }
  | { type: 'failed'; error: ErrorInfo };

/** Follows a job to its result, or throws its error. */
export async function resultOf<Result>(
  job: Promise<AsyncIterable<Progress<Result>>>,
  onWorking?: (doing: string) => void,
): Promise<Result> {
  for await (const progress of await job) {
    if (progress.type === 'done') return progress.result;
    if (progress.type === 'failed') throw ConclaveError.from(progress.error);
    onWorking?.(progress.doing);
  }
  throw new DOMException('The job was stopped.', 'AbortError');
}
