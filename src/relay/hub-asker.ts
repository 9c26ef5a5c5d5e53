import { until } from '../base/node/feed.ts';
import { Asker, type AskOptions, type StartedAsk } from '../model/asking/asker.ts';
import { type Answerer, askingLine } from '../model/asking/wire.ts';
import { INJECTED_SENDER } from '../model/messages/message.ts';
import type { Hub } from './hub.ts';

/** How a host, or a test, takes part in asking without being a peer of its own relay. */
export interface Asking {
  /** The instances that take asks now. `address` is missing for one on another relay of the cluster. */
  answerers(): (Answerer & { address?: string })[];
  /** Called when that list changes. Returns a function that removes the listener. */
  onAnswerers(listener: () => void): () => void;
  /** Starts an outside request. `from` names the asker in the messages, and defaults to "You". */
  ask(agent: string, payload: unknown, options?: AskOptions & { from?: string }): StartedAsk;
  /** The agents that wait on this instance's work for this request, directly or through nested asks. */
  askersOf(name: string, request: string): string[];
  /**
   * Refuses new requests from now on, and waits for those that are open. Any that are left when `signal` aborts
   * are failed. Resolves to whether all had finished.
   */
  drain(signal: AbortSignal): Promise<boolean>;
  /** Resolves once the peer at `address` takes asks, or `signal` has aborted. On someone else's relay, at once. */
  listed(address: string, signal: AbortSignal): Promise<unknown>;
  /** Has asks wait for an agent that is starting, until the returned function is called. */
  expect(name: string): () => void;
  /** Fails the asks that still wait. */
  close(): void;
}

/** `inject` sends a line to every peer, and throws when it cannot. */
export function askingOn(hub: Hub, inject: (line: string) => void = (line) => hub.inject(line)): Asking {
  const { dispatcher } = hub;
  const asker = new Asker((message) => inject(askingLine(message)));
  dispatcher.messages.add((message, address) => asker.receive(message, address));
  return {
    answerers: () => dispatcher.answerers(),
    onAnswerers: dispatcher.changes.add,
    ask: (agent, payload, { from = INJECTED_SENDER, ...options } = {}) =>
      asker.ask(agent, payload, options, { from }),
    askersOf: (name, request) => dispatcher.askersOf(name, request),
    async drain(signal) {
      dispatcher.takesRequests = false;
      await until(dispatcher.openChanges.add, () => dispatcher.openCount === 0, signal);
      if (dispatcher.openCount === 0) return true;
      dispatcher.failAll({ code: 'draining', message: 'The team was stopped before it had answered.' });
      return false;
    },
    listed(address, signal) {
      const isListed = () => dispatcher.answerers().some((answerer) => answerer.address === address);
      return until(dispatcher.changes.add, () => hub.isMirror || isListed(), signal);
    },
    expect: (name) => dispatcher.expect(name),
    close: () => asker.failAll({ code: 'cancelled', message: 'The relay has closed.' }),
  };
}
