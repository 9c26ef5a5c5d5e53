import { expect, test } from 'vitest';
import { readWholeInput } from './input.ts';

test('input that never ends is refused at the limit', async () => {
  const chunk = Buffer.alloc(2 ** 20);
  async function* endless() {
    for (;;) yield chunk;
  }
  await expect(readWholeInput(endless())).rejects.toThrow('over 64 MiB');
});
