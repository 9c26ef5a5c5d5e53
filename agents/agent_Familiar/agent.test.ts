import { resolve } from 'node:path';
import { startTestRelay } from 'conclave/testing';
import { expect, test } from 'vitest';

test('answers questions about a repository, one after another', async () => {
  await using relay = await startTestRelay();
  const shop = resolve(import.meta.dirname, '../../examples/shop');
  await relay.start(import.meta.dirname, { args: [shop], env: { OPENAI_MODEL: '' } });
  relay.send({ op: 'consult', text: 'Where is "chair" sold?' });
  relay.send({ op: 'consult', text: 'Any unicorns?' });
  const answer = async () => (await relay.next({ kind: 'answer' }, { timeout: 50_000 })).text;
  expect(await answer()).toMatch(/^"chair" is in orders\/north.csv \(1\)\. .*scripted/);
  expect(await answer()).toMatch(/^"unicorns" is in no file/);
});
