// Serves the agents of real frameworks, with no edit to their projects. Only the model is a stand-in.

import { expect, test } from 'vitest';
import { exampleFolder, standInWorkspace } from './workspace.ts';

test.each([
  ['openai-agents', 'src/support_desk/desk.py:triage', 'Why was I charged twice for INV-204?', 'paid twice'],
  ['langgraph', 'librarian/graph.py:graph', 'Do you have Middlemarch?', 'Shelf 12'],
  ['pydantic-ai', 'main.py:agent', 'May I claim a hotel?', '140'],
  ['anthropic', 'tides.py:advise', 'When can I leave Falmouth?', '06:12'],
  ['ai-sdk', 'cook.js:cook', 'What can I make with lentils?', '400 g'],
  ['google-adk', 'station_guide/agent.py:root_agent', 'When is the next train to Ghent?', '14:05'],
  ['mastra', 'src/mastra/agents/gardener.ts:gardener', 'How often should I water my fern?', '"days":3'],
])('%s serves %s', async (name, entry, question, result) => {
  const { api, model, conclave, spansCameFrom, start, ask } = await standInWorkspace();
  const [{ entries }] = JSON.parse(await conclave('import', exampleFolder(name), '--list', '--json'));
  expect(entries.map((each) => each.entry)).toContain(entry);
  await conclave('import', exampleFolder(name), '--link', '--entry', entry, '--trust');
  // A Node project is served inside our own runner, so its instrumentor starts in another way than for a program.
  const hasSpans = !entry.includes('.py:');
  if (hasSpans) await conclave('spans', 'on', name);
  await start(name, 'connected');

  const first = await ask(name, question, 'talk');
  expect(first.error).toBeUndefined();
  expect(first.answer.reason ?? first.answer).toContain(result);
  // A structured result is not streamed, and neither is what a plain function returns.
  expect.soft(first.streamed).toBe(['pydantic-ai', 'anthropic'].includes(name) ? '' : first.answer);
  const count = model.requests.length;
  const { totals } = await api.requests.get({ id: first.request });
  expect.soft(totals).toMatchObject({ turns: count, prompt: 1000 * count, estimated: 0 });

  if (hasSpans) await spansCameFrom(name);

  const failed = await ask(name, 'Please fail with 400', 'talk');
  expect.soft(failed.error?.message).toContain('The stand-in was asked to fail.');

  const before = model.requests.length;
  const slow = await api.chat.send({
    agent: name,
    payload: '"Please wait 60 seconds"',
    conversation: 'talk',
  });
  await expect.poll(() => model.requests.length).toBe(before + 1);
  await api.chat.stop(slow);
  await expect.poll(() => model.abandoned, { timeout: 30_000 }).toHaveLength(1);

  const second = await ask(name, 'And what of tomorrow?', 'talk');
  expect(second.error).toBeUndefined();
  const sent = model.requests.at(-1)?.text;
  expect.soft(sent).not.toMatch(/fail with 400|wait 60 seconds/);
  // `advise` takes no history.
  if (name !== 'anthropic') expect.soft(sent).toContain(question);
  await ask(name, 'Something else?', 'another');
  expect.soft(model.requests.at(-1)?.text).not.toContain(question);
  expect(model.rejected).toEqual([]);
});
