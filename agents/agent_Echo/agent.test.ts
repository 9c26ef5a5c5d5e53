import { startTestRelay } from 'conclave/testing';
import { expect, test } from 'vitest';

test('two echoes answer each message once, and never each other', async () => {
  await using relay = await startTestRelay();
  await Promise.all([relay.start(import.meta.dirname), relay.start(import.meta.dirname)]);

  const sent = ['one', { two: [2] }, 3];
  for (const heard of sent) {
    relay.send(heard);
    expect([await relay.next(), await relay.next()]).toEqual(Array(2).fill({ kind: 'echo', heard }));
  }
  expect(relay.messages).toHaveLength(2 * sent.length);
});
