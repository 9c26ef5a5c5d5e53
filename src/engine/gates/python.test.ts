import { expect, test, vi } from 'vitest';
import { scratch } from '../../dna/test-support/agents.ts';
import { pythonGate, z } from '../index.ts';

const TOOLS = `import os
def pid(): return os.getpid()
def flood(): return "x" * 16_000_000
`;

test('a Python that ended between two calls is started again, and a result has a limit', async () => {
  const folder = scratch({ 'tools.py': TOOLS });
  const call = (name) =>
    pythonGate({ name, description: 'Tries.', input: z.object({}), folder, function: `tools:${name}` }).call(
      {},
    );
  const first = await call('pid');
  process.kill(first);
  await vi.waitFor(() => expect(() => process.kill(first, 0)).toThrow(), 10_000);
  expect(await call('pid')).not.toBe(first);
  await expect(call('flood')).rejects.toThrow('the limit is 16,000,000');
});
