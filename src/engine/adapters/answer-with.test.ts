import { expect, test, vi } from 'vitest';
import { blueprints, cantrip } from '../cantrip.ts';
import { resumeConversation } from '../entity/restore.ts';
import { loomOn } from '../loom/loom.ts';
import { memoryStore } from '../loom/memory.ts';
import { scriptedLlm } from '../providers/scripted.ts';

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

test('a conversation is found in a few queries, however often its prompt was edited', async () => {
  const store = memoryStore();
  const list = vi.spyOn(store, 'list');
  for (let edit = 1; edit <= 40; edit++) {
    const assistant = cantrip({
      llm: scriptedLlm(['Hello.']),
      loom: loomOn(store),
      identity: { system: `Edit ${edit}` },
      circle: { gates: ['done'], wards: { maxTurns: 1 } },
    });
    list.mockClear();
    const entity = await resumeConversation(blueprints.get(assistant), 'c');
    expect(list.mock.calls.length).toBeLessThanOrEqual(13);
    expect(entity.id).toBe(edit === 1 ? 'c' : `c-${edit}`);
    await entity.send('Hello').answer();
  }
});
