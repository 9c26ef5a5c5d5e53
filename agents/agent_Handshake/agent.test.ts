import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { startTestRelay } from 'conclave/testing';
import { expect, test } from 'vitest';

test('two peers come to trust each other, and drop replays and forgeries', async () => {
  await using relay = await startTestRelay();
  const folder = relay.copy(import.meta.dirname);
  const ann = await relay.start(folder, { args: ['--name', 'Ann'] });
  const bo = await relay.start(folder, { args: ['--name', 'Bo'] });
  await ann.printed('The handshake is complete. peer=Bo@');
  await bo.printed('The handshake is complete. peer=Ann@');

  const hello = await relay.next<{ seal: object }>({ kind: 'hello', from: 'Bo' });
  expect(ann.output).not.toContain('Dropped');
  relay.send(hello);
  await ann.printed('reason=replay');
  relay.send({ ...hello, seal: { ...hello.seal, nonce: 'another' } });
  await ann.printed('reason=bad_signature');

  // It keeps its key across a restart, and still refuses what it saw before.
  await Promise.all([ann.stop(), bo.stop()]);
  const before = await relay.next<{ seal: { key: string } }>({ from: 'Ann' });
  const again = await relay.start(folder, { args: ['--name', 'Ann'] });
  const after = await relay.next(({ remote_addr }) => remote_addr === again.address);
  expect(after).toMatchObject({ seal: { key: before.seal.key } });
  relay.send(hello);
  await again.printed('reason=replay');
});

test.each(['agent_Buyer', 'agent_Seller'])('%s has the same identity.ts', (other) => {
  const read = (folder) => readFileSync(join(import.meta.dirname, folder, 'identity.ts'), 'utf8');
  expect(read(`../${other}`)).toBe(read('.'));
});
