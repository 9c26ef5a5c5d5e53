import { startTestRelay } from 'conclave/testing';
import { expect, test } from 'vitest';

test('a peer that keeps sending rubbish is banned, and the others are not', async () => {
  await using relay = await startTestRelay();
  const warden = await relay.start(import.meta.dirname);
  const [rude, polite] = [{ from: '127.0.0.1:1' }, { from: '127.0.0.1:2' }];

  relay.send({ to: 'Somebody else' }, rude);
  relay.send({ to: 'Warden' }, rude);
  expect(await relay.next()).toMatchObject({ kind: 'rejected', to: rude.from, score: -2 });
  relay.send({ to: 'Warden', text: 7 }, rude);
  expect(await relay.next()).toEqual({ kind: 'banned', to: rude.from, seconds: 60 });

  relay.send({ to: 'Warden', text: 'sorry' }, rude);
  relay.send({ to: 'Warden', text: 'hello' }, polite);
  expect(await relay.next()).toEqual({ kind: 'accepted', to: polite.from, score: 1 });
  await warden.printed('peer=127.0.0.1:1 reason=banned');
});
