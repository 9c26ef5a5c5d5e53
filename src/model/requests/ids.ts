/** While a request is being answered, a trace's id is the request's id, then this separator, then its own part. */
export const TRACE_SEPARATOR = '/';

/** The request that a trace belongs to. Undefined for a message that was no part of one. */
export function requestOfTrace(traceId: string | undefined): string | undefined {
  const end = traceId?.lastIndexOf(TRACE_SEPARATOR) ?? -1;
  return end > 0 ? traceId?.slice(0, end) : undefined;
}
