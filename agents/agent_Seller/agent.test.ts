import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { startTestRelay } from 'conclave/testing';
import { expect, test } from 'vitest';
import { loadIdentity, type Sealed } from './identity.ts';

test('it deals only after a handshake, holds its floor, and carries on after a restart', async () => {
  await using relay = await startTestRelay();
  const folder = relay.copy(import.meta.dirname);
  const seller = await relay.start(folder);
  const me = loadIdentity('Tester', join(folder, 'state'));

  relay.send(me.seal({ kind: 'request', item: 'too early' }));
  relay.send(me.seal({ kind: 'hello' }));
  const challenge = await relay.next<Sealed>();
  relay.send(me.seal({ kind: 'proof', answers: 'a guess' }));
  relay.send(me.seal({ kind: 'request', item: 'unproved' }));
  relay.send(me.seal({ kind: 'proof', answers: challenge.seal.nonce }));
  relay.send(me.seal({ kind: 'request', item: 'lamp' }));
  expect(await relay.next()).toMatchObject({ kind: 'offer', item: 'lamp', price: 100 });

  await seller.stop();
  await relay.start(folder);
  for (const price of [90, 80, 70, 70]) {
    relay.send(me.seal({ kind: 'bid', price: 1 }));
    expect(await relay.next()).toMatchObject({ kind: 'offer', price });
  }
  relay.send(me.seal({ kind: 'accept', price: 1 }));
  relay.send(me.seal({ kind: 'accept', price: 70 }));
  expect(await relay.next()).toMatchObject({ kind: 'receipt', price: 70 });
  const { sales } = JSON.parse(readFileSync(join(folder, 'state', 'ledger.json'), 'utf8'));
  expect(sales).toEqual([{ item: 'lamp', price: 70, buyer: me.id }]);
});
