import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { startTestRelay } from 'conclave/testing';
import { expect, test } from 'vitest';

test('it bargains to a deal, leaves when its budget is too small, and remembers across a restart', async () => {
  await using relay = await startTestRelay();
  const folder = relay.copy(import.meta.dirname);
  const [buyer] = await Promise.all([
    relay.start(folder),
    relay.start(relay.copy(join(import.meta.dirname, '../agent_Seller'))),
  ]);

  relay.send({ op: 'buy' });
  await buyer.printed('Bought. item=lamp price=72');
  expect(
    relay.messages.map(({ content: { kind, price } }: any) => `${kind} ${price ?? ''}`.trim()).join(', '),
  ).toBe(
    'hello, challenge, proof, request, offer 100, bid 54, offer 90, bid 63, offer 80, bid 72, offer 72, accept 72, receipt 72',
  );

  await buyer.stop();
  const again = await relay.start(folder);
  relay.send({ op: 'buy', item: 'rug', budget: 50 });
  await relay.next({ kind: 'leave' });
  await again.stop();
  expect(JSON.parse(readFileSync(join(folder, 'state', 'purse.json'), 'utf8'))).toMatchObject({
    stage: 'idle',
    bought: [{ item: 'lamp', price: 72 }],
  });
});
