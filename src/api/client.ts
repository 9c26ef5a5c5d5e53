import { type ClientLink, createORPCClient, ORPCError } from '@orpc/client';
import type { ContractRouterClient } from '@orpc/contract';
import { ConclaveError, ErrorInfo } from '../base/errors.ts';
import type { contract } from './contract.ts';

export type Api = ContractRouterClient<typeof contract>;
export type ApiLink = ClientLink<Record<never, never>>;

/** A browser cannot set headers on a WebSocket, so the token travels as a second subprotocol. */
export const API_PROTOCOL = 'conclave';
export const apiProtocols = (token: string): string[] => [API_PROTOCOL, `token.${token}`];

/** What the host threw, if `error` brought that across a link. */
export function carriedError(error: unknown): ErrorInfo | undefined {
  return ErrorInfo.safeParse(error instanceof ORPCError ? error.data : undefined).data;
}

/** A client whose failed calls throw the same ConclaveError that the host threw. */
export function createApi(link: ApiLink): Api {
  return createORPCClient({ call: (...request) => link.call(...request).catch(rethrowCarried) });
}

export function rethrowCarried(error: unknown): never {
  const info = carriedError(error);
  throw info ? ConclaveError.from(info) : error;
}

/** Gives `onError` the failure of a call, or of the stream that it answers with. */
export async function catchCall(
  call: Promise<unknown>,
  onError: (error: unknown) => never,
): Promise<unknown> {
  async function* follow(stream: AsyncIterable<unknown>) {
    try {
      yield* stream;
    } catch (error) {
      onError(error);
    }
  }
  const output = await call.catch(onError);
  return isStream(output) ? follow(output) : output;
}

export function isStream(output: unknown): output is AsyncIterable<unknown> {
  return typeof output === 'object' && output !== null && Symbol.asyncIterator in output;
}
