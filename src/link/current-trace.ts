import { AsyncLocalStorage } from 'node:async_hooks';

/**
 * The trace of the message being handled. The client sets it around a gene and the engine reads it, which is
 * how a thread finds its way into a message's trail without either importing the other.
 */
export const currentTrace = new AsyncLocalStorage<string>();
