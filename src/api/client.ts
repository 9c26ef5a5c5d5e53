import { type ClientLink, createORPCClient, ORPCError } from '@orpc/client';
import type { ContractRouterClient } from '@orpc/contract';
import { ConclaveError, ErrorInfo } from '../model/errors.ts';
import type { contract } from './contract.ts';

export type Api = ContractRouterClient<typeof contract>;
export type ApiLink = ClientLink<Record<never, never>>;

/** A browser cannot set headers on a WebSocket, so the token travels as a second subprotocol. */
export const API_PROTOCOL = 'conclave';
export const apiProtocols = (token: string): string[] => [API_PROTOCOL, `token.${token}`];

/** A client whose failed calls throw the same ConclaveError that the host threw. */
export function createApi(link: ApiLink): Api {
  return createORPCClient({
    call: (...request) =>
      link.call(...request).catch((error: unknown) => {
        const info = ErrorInfo.safeParse(error instanceof ORPCError ? error.data : undefined);
        throw info.success ? ConclaveError.from(info.data) : error;
      }),
  });
}
