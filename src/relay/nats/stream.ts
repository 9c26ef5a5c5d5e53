import {
  JetStreamApiCodes,
  JetStreamApiError,
  type JetStreamManager,
  type StreamInfo,
} from '@nats-io/jetstream';
import { nanos } from '@nats-io/transport-node';

export const STREAM = 'CONCLAVE_RELAY';
export const SUBJECT = 'conclave.relay.v1';
export const HEADERS = {
  /** The agents behind the packet's addresses. */
  names: 'Conclave-Names',
  /** This header marks a packet that was held back during an outage. */
  late: 'Conclave-Late',
};

/** A stream that exists is left as it is, so its owner may give it replicas or other limits. */
export async function ensureStream({ streams }: JetStreamManager): Promise<StreamInfo> {
  try {
    return await streams.info(STREAM);
  } catch (error) {
    if (!(error instanceof JetStreamApiError) || error.code !== JetStreamApiCodes.StreamNotFound) throw error;
  }
  const config = { name: STREAM, subjects: [SUBJECT], max_bytes: 2 ** 30, max_age: nanos(3_600_000) };
  // When several relays create the stream at once, the server may refuse all but one.
  return streams.add(config).catch((refusal) => streams.info(STREAM).catch(() => Promise.reject(refusal)));
}
