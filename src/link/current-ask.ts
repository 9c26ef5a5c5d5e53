// The client sets these and the engine reads them, so that neither imports the other.

import { AsyncLocalStorage } from 'node:async_hooks';
import type { AskOptions } from '../model/asking/asker.ts';

export type AskFunction = (agent: string, payload: unknown, options?: AskOptions) => Promise<unknown>;

/** While an ask is being answered, the signal that aborts when its asker gives up. */
export const currentCancel = new AsyncLocalStorage<AbortSignal>();

/** Asks on behalf of the handler that is running, or else of this process's agent. Unset until an agent runs. */
export const processAgent: { ask?: AskFunction } = {};
