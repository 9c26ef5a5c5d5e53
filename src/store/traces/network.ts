import { readAsking } from '../../model/asking/wire.ts';
import type { PeerNetwork } from '../../model/debugger/activity.ts';
import { directoryOf, partiesOf } from '../../model/messages/addressing.ts';
import { readPayload } from '../../model/messages/payload.ts';
import type { Database } from '../database.ts';
import type { MessageRows } from '../messages/rows.ts';

/** How many of the latest messages are read. */
const WINDOW = 2000;
/** A longer payload is not parsed for its `to`. */
const LONGEST = 4096;

/** Who talked to whom in the latest messages up to `at`. */
export function networkAt(database: Database, rows: MessageRows, at: number): PeerNetwork {
  const end = rows.idAt(Math.floor(at) + 1);
  const messages = rows
    .between(end - WINDOW, end - 1, { longest: LONGEST })
    .filter(({ dropped }) => dropped === undefined)
    // A streamed answer counts once, and not once for each of its words.
    .filter(({ content }) => readAsking(content)?.kind !== 'conclave.text')
    .map(({ id, address, sender, content }) => ({ id, address, sender, ...partiesOf(readPayload(content)) }));
  const acts = database
    .prepare<[number, number], { id: number; agent: string }>(
      `SELECT DISTINCT message_id AS id, agent FROM traces JOIN trace_runs ON trace_runs.id = run
       WHERE message_id >= ? AND message_id < ? AND acted`,
    )
    .all(end - WINDOW, end);
  const actedOn = Map.groupBy(acts, ({ id }) => id);

  const senderCalled = directoryOf(messages);
  const sent = new Map<string, number>();
  for (const { sender } of messages) sent.set(sender, (sent.get(sender) ?? 0) + 1);

  const links = new Map<string, PeerNetwork['links'][number]>();
  for (const { id, sender: source, recipient } of messages) {
    const named = recipient === undefined ? undefined : senderCalled(recipient);
    for (const target of new Set([named, ...(actedOn.get(id) ?? []).map(({ agent }) => agent)])) {
      if (target === undefined || target === source) continue;
      const key = `${source}\n${target}`;
      links.set(key, { source, target, count: (links.get(key)?.count ?? 0) + 1, lastId: id });
      sent.set(target, sent.get(target) ?? 0);
    }
  }
  const peers = [...sent].map(([name, count]) => ({ name, sent: count }));
  return { messages: messages.length, peers, links: [...links.values()] };
}
