import { expect, test, vi } from 'vitest';
import { memoryStore } from '../loom/memory.ts';

/** Each call stands for a start of the agent, with the loom that its host keeps. */
async function started(store, system: string) {
  vi.resetModules();
  const { answerWith, cantrip, scriptedLlm } = await import('../index.ts');
  const { loomOn } = await import('../loom/loom.ts');
  const llm = scriptedLlm(({ messages }) =>
    messages.flatMap(({ role, text }) => (role === 'assistant' ? [] : text)).join(' '),
  );
  const assistant = cantrip({
    llm,
    loom: loomOn(store),
    identity: { system },
    circle: { gates: ['done'], wards: { maxTurns: 2 } },
  });
  const answer = answerWith(assistant);
  return (text) => answer(text, { conversation: 'c', signal: new AbortController().signal, stream() {} });
}

test('a conversation keeps its history, and takes up each edit of the prompt', async () => {
  const store = memoryStore();
  const answers = [];
  for (const [system, question] of [
    ['Old', 'a'],
    ['Old', 'b'],
    ['New', 'c'],
    ['New', 'd'],
    ['Old', 'e'],
  ])
    answers.push(await (await started(store, system))(question));
  expect(answers).toEqual(['Old a', 'Old a b', 'New a b c', 'New a b c d', 'Old a b c d e']);
  const identities = (await store.list({})).filter(({ kind }) => kind === 'identity');
  expect(identities.map(({ origin }: any) => origin.type)).toEqual(['root', 'fork', 'fork']);
});
