import { startTestRelay } from 'conclave/testing';
import { expect, test } from 'vitest';

test('the door opens for a full fare, and closes behind you', async () => {
  await using relay = await startTestRelay();
  await relay.start(import.meta.dirname);

  relay.send({ op: 'coin', value: 1 });
  relay.send({ op: 'push' });
  relay.send({ op: 'status' });
  expect(await relay.next()).toEqual({ kind: 'door', now: 'closed' });

  relay.send({ op: 'coin', value: 2 });
  relay.send({ op: 'push' });
  expect(await relay.next()).toEqual({ kind: 'door', now: 'open', text: 'Come in.' });
  expect(await relay.next()).toEqual({ kind: 'door', now: 'closed', text: 'Goodbye.' });
});
