import { type Handling, INJECTED_SENDER, type RecordedMessage } from '../../model/messages/message.ts';
import { readRelayed } from '../../model/messages/payload.ts';
import type { MessageMasker } from './message-masker.ts';

/** The next `bytes` of a batch's envelopes, or one line that went to no one. */
export type Arrival = { at: number } & (
  | { bytes: number; handling?: Handling[]; original?: string; injectedBy?: string }
  | { address: string; dropped: string; content: string }
);

/** What the recorder hands the store. Envelopes stay bytes, so the relay's thread never decodes or masks them. */
export interface ArrivalBatch {
  envelopes: Uint8Array;
  arrivals: Arrival[];
  /** Peers' names by address. */
  names: ReadonlyMap<string, string>;
  secrets: string[];
  historyBytes: number;
}

/** The messages of a batch, masked and named, with ids and times that go on from `previous`. */
export function* readBatch(
  batch: ArrivalBatch,
  previous: Pick<RecordedMessage, 'id' | 'at'>,
  masker: MessageMasker,
): Generator<RecordedMessage> {
  const { names, secrets } = batch;
  const bytes = Buffer.from(batch.envelopes.buffer, batch.envelopes.byteOffset, batch.envelopes.length);
  masker.use(secrets);
  let { id, at } = previous;
  let offset = 0;
  for (const arrival of batch.arrivals) {
    // The clock may be set back, but searching by time relies on order.
    at = Math.max(at, arrival.at);
    if ('dropped' in arrival) {
      const { address, dropped, content } = arrival;
      const sender = names.get(address) ?? address;
      yield {
        id: ++id,
        at,
        address,
        sender,
        content: masker.content(content),
        dropped: masker.text(dropped),
      };
      continue;
    }
    const { handling } = arrival;
    const original = arrival.original && masker.text(arrival.original);
    const injected = handling?.includes('injected');
    const text = bytes.toString('utf8', offset, offset + arrival.bytes - 1);
    offset += arrival.bytes;
    for (const line of text.split('\n')) {
      // Someone else's relay also sends bare lines, such as its warnings.
      const { address, content } = readRelayed(line) ?? { address: 'relay', content: line };
      const sender = injected ? (arrival.injectedBy ?? INJECTED_SENDER) : (names.get(address) ?? address);
      yield { id: ++id, at, address, sender, content: masker.content(content), handling, original };
    }
  }
}
