import { createORPCClient } from '@orpc/client';
import { type Api, catchCall, rethrowCarried } from './client.ts';

/** The API of another host of the cluster, reached through `api`'s own. */
export function onHost(api: Api, host: string): Api {
  return createORPCClient({
    // A stream from there can end with its link, which is then the error that a call would throw.
    call: (path, input, { signal }) =>
      catchCall(api.cluster.forward({ host, path: [...path], input }, { signal }), rethrowCarried),
  });
}
