import { deepEqual, equal, ok } from 'node:assert/strict';
import { once } from 'node:events';
import { connect } from 'node:net';
import { ConclaveError } from '../../../src/base/errors.ts';
import { within } from '../../../src/base/node/waiting.ts';
import { decodeLine, isMessage } from '../../../src/protocol/decode.ts';
import { encodeEnvelopeLike, stringifyPayload } from '../../../src/protocol/encode.ts';
import { LineReader } from '../../../src/protocol/framing.ts';
import { parsePythonJson, WholeFloat } from '../../../src/protocol/python-json.ts';
import { startRelay } from '../../../src/relay/index.ts';
import type { Check } from './case.ts';

const RELAY_PATIENCE_MS = 10_000;

function mapLeaves(value: unknown, change: (leaf: unknown) => unknown): unknown {
  if (typeof value !== 'object' || value === null || value instanceof WholeFloat) return change(value);
  if (Array.isArray(value)) return value.map((item) => mapLeaves(item, change));
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapLeaves(item, change)]));
}

const exactly = (json: string) => parsePythonJson(json, true);
const toValue = (json: string) =>
  mapLeaves(exactly(json), (leaf) => (leaf instanceof WholeFloat ? leaf.value : leaf));

export const checkEncode: Check<{ value_json: string; line: string }> = ({ value_json, line }) => {
  // A number cannot say that it is a whole float, so the encoder is told, as it is for a payload from Python.
  const floats = mapLeaves(exactly(value_json), (leaf) => (leaf instanceof WholeFloat ? 'float' : null));
  const written = encodeEnvelopeLike(toValue(value_json), floats);
  ok(!written.includes('\n') && written.isWellFormed());
  deepEqual(exactly(written), exactly(line));
  return undefined;
};

/** What a client's receivers would get for these bytes. */
function deliver(line: string): unknown[] {
  const delivered: unknown[] = [];
  const reader = new LineReader({
    line(text) {
      try {
        delivered.push(decodeLine(text));
      } catch (error) {
        if (!(error instanceof ConclaveError)) throw error;
      }
    },
    skipped() {},
  });
  reader.push(Buffer.from(line));
  reader.end();
  return delivered.filter((value) => value !== null);
}

interface DecodeCase {
  group: string;
  line: string;
  lossless?: boolean;
  sent_json?: string;
  expect: { outcome: string; value_json?: string };
}

export const checkDecode: Check<DecodeCase> = ({ group, line, lossless, sent_json = '', expect }) => {
  const delivered = deliver(line);
  if (lossless === false) {
    deepEqual(
      delivered.map((message) => isMessage(message) && message.content),
      [toValue(sent_json)],
    );
    return 'What was sent arrives unchanged.';
  }
  if (group === 'faulty') {
    deepEqual(delivered, []);
    return 'The line is dropped, and the client goes on.';
  }
  const expected = expect.outcome === 'dropped' ? [] : [toValue(expect.value_json ?? '')];
  deepEqual(delivered, expected);
  equal(stringifyPayload(delivered), stringifyPayload(expected), 'The keys are in another order.');
  return undefined;
};

export const checkRelay: Check<{ sender_addr: string; line_in: string; line_out: string }> = async (
  vector,
) => {
  await using relay = await startRelay({ port: 0 });
  const joined = Promise.withResolvers<void>();
  relay.observe(() => relay.peers().length === 2 && joined.resolve());
  const [sender, listener] = [connect(relay.port, relay.host), connect(relay.port, relay.host)];
  try {
    const heard = Promise.withResolvers<string>();
    const reader = new LineReader({ line: heard.resolve, skipped: heard.resolve }, Infinity);
    listener.on('data', (chunk: Buffer) => reader.push(chunk));
    await Promise.all([once(sender, 'connect'), joined.promise]);
    const address = `${sender.localAddress}:${sender.localPort}`;
    sender.end(vector.line_in);
    ok(await within(RELAY_PATIENCE_MS, heard.promise), 'Nothing was relayed.');
    deepEqual(
      JSON.parse(await heard.promise),
      JSON.parse(vector.line_out.replace(vector.sender_addr, address)),
    );
  } finally {
    sender.destroy();
    listener.destroy();
  }
  return undefined;
};
