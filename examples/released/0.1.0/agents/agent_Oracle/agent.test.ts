import { startTestRelay } from 'conclave/testing';
import { expect, test } from 'vitest';

test('answers with its calculator, and says that the model is scripted', async () => {
  await using relay = await startTestRelay();
  await relay.start(import.meta.dirname, { env: { OPENAI_MODEL: '' } });
  relay.send({ op: 'ask', text: 'What is 12 times 12?' });
  expect(await relay.next()).toMatchObject({ kind: 'answer', text: expect.stringMatching(/144.*scripted/) });
});
