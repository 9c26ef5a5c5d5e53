import { createORPCClient, ORPCError } from '@orpc/client';
import { ConclaveError, ErrorInfo } from '../model/errors.ts';
import type { Api } from './client.ts';

/** The API of another host of the cluster, reached through `api`'s own. */
export function onHost(api: Api, host: string): Api {
  return createORPCClient({
    async call(path, input, { signal }) {
      const output = await api.cluster.forward({ host, path: [...path], input }, { signal });
      return isStream(output) ? explained(output) : output;
    },
  });
}

export function isStream(output: unknown): output is AsyncIterable<unknown> {
  return typeof output === 'object' && output !== null && Symbol.asyncIterator in output;
}

/** A stream from another host can end with its link, which is then the error that a call would throw. */
async function* explained(stream: AsyncIterable<unknown>) {
  try {
    yield* stream;
  } catch (error) {
    const info = ErrorInfo.safeParse(error instanceof ORPCError ? error.data : undefined);
    throw info.success ? ConclaveError.from(info.data) : error;
  }
}
