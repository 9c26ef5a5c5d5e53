// Finds in the workspace's history the messages that a program got, and the agents that it asked.

import { type Ask, isNamed, readAsking } from '../../../model/asking/wire.ts';
import type { RecordedMessage } from '../../../model/messages/message.ts';
import { requestOfTrace } from '../../../model/requests/ids.ts';
import type { RemoteStore } from '../../../store/remote.ts';
import { cannotFork } from './point.ts';

interface Period {
  since: number;
  until: number;
}

const MOST_MESSAGES = 1000;

async function latest(store: RemoteStore, during: Period, filter?: string): Promise<RecordedMessage[]> {
  const { messages } = await store.messages.page({ ...during, filter, from: 'newest', limit: MOST_MESSAGES });
  return messages.filter(({ dropped }) => dropped === undefined);
}

function isFor(agent: string, { sender, content }: RecordedMessage): boolean {
  const asking = readAsking(content);
  return sender !== agent && (!asking || (asking.kind === 'conclave.ask' && isNamed(agent, asking.to)));
}

/** The messages behind these traces. A program that names none is sent all that it heard. */
export async function causesOf(
  store: RemoteStore,
  agent: string,
  traces: string[],
  during: Period,
): Promise<RecordedMessage[]> {
  if (traces.length === 0) return (await latest(store, during)).filter((message) => isFor(agent, message));
  const causes = new Map<number, RecordedMessage>();
  for (const trace of traces) {
    const id = await store.traces.messageOfTrace(trace);
    const traced = id === undefined ? undefined : await store.messages.get(id);
    // An ask's calls name its request even while tracing is off.
    const request = requestOfTrace(trace);
    const asks = traced || !request ? [] : await latest(store, during, `"${request}"`);
    const found = traced
      ? [traced]
      : asks.filter((each) => isFor(agent, each) && readAsking(each.content)?.request === request);
    if (found.length === 0)
      throw cannotFork(
        'The message that caused this thread is not in the history.',
        'Ask it again, which needs no program.',
      );
    for (const message of found) causes.set(message.id, message);
  }
  return [...causes.values()];
}

/** The asks that `agent` made for these requests, and those that their answerers made in turn. With no request, any. */
export async function asksMadeBy(
  store: RemoteStore,
  agent: string,
  requests: string[],
  during: Period,
): Promise<Ask[]> {
  const filters = requests.length > 0 ? requests.map((request) => `"${request}"`) : ['"conclave.ask"'];
  const messages = await Promise.all(filters.map((filter) => latest(store, during, filter)));
  const asks: Ask[] = [];
  for (const { sender, content } of messages.flat()) {
    const ask = readAsking(content);
    const isOurs = sender === agent || asks.some(({ to }) => isNamed(sender, to));
    if (ask?.kind === 'conclave.ask' && isOurs) asks.push(ask);
  }
  return asks;
}
