import { expect, test } from 'vitest';
import { EnvelopeWriter, envelopePrefix } from './envelope-writer.ts';

test('each byte is escaped as JSON does, or refused, wherever it stands among plain ones', () => {
  const writer = new EnvelopeWriter();
  const prefix = envelopePrefix('a:1');
  for (let byte = 0; byte < 256; byte++) {
    for (let at = 1; at <= 10; at++) {
      const source = Buffer.from('"abcdefghij"').fill(byte, at, at + 1);
      const written = writer.wrap(prefix, source, 1, 11, 1000) ?? writer.take().toString();
      const envelope = `{"remote_addr": "a:1", "content": ${JSON.stringify(source.toString('utf8', 1, 11))}}\n`;
      expect(written).toBe(byte < 0x80 ? envelope : 'bad_encoding');
    }
  }
});
