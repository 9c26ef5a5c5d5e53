import { createORPCClient } from '@orpc/client';
import type { Api } from './client.ts';

/** The API of another host of the cluster, reached through `api`'s own. */
export function onHost(api: Api, host: string): Api {
  return createORPCClient({
    call: (path, input, { signal }) => api.cluster.forward({ host, path: [...path], input }, { signal }),
  });
}
