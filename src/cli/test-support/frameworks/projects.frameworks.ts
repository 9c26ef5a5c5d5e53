// Takes each project of `examples/frameworks` from import to both kinds of fork, as a user would, with the real
// packages. Only the model is a stand-in.

import { describe, expect, test } from 'vitest';
import { exampleFolder, standInWorkspace } from './workspace.ts';

/** `calls` has the tool that gave each turn a result, and `speakers` its agent or node, as the spans report them. */
const projects = [
  {
    name: 'openai-agents',
    entry: 'support-desk',
    question: 'Why was I charged twice for INV-204?',
    calls: ['transfer_to_billing', 'look_up_invoice', undefined],
    result: 'paid twice on 3 March',
    speakers: ['Triage', 'Billing', 'Billing'],
  },
  {
    name: 'langgraph',
    entry: 'librarian/graph.py:graph',
    question: 'Do you have Middlemarch?',
    calls: ['find_book', undefined],
    result: 'Shelf 12',
    speakers: ['librarian', 'librarian'],
  },
  {
    name: 'pydantic-ai',
    entry: 'main.py',
    question: 'May I claim 120 euros for a hotel?',
    calls: ['spending_limit', undefined],
    result: '140',
    speakers: ['agent', 'agent'],
  },
  {
    name: 'anthropic',
    entry: 'tides.py',
    question: 'When can I leave Falmouth?',
    calls: ['high_water', undefined],
    result: '06:12',
    speakers: [undefined, undefined],
  },
  {
    name: 'ai-sdk',
    entry: 'start',
    question: 'What can I make with lentils?',
    calls: ['checkPantry', undefined],
    result: '400 g',
    speakers: [undefined, undefined],
  },
  {
    name: 'crewai',
    entry: 'main.py',
    question: 'Look up the sales of sourdough.',
    calls: ['weekly_sales', undefined, undefined],
    result: '312 sold',
    speakers: ['Analyst', 'Analyst', 'Writer'],
  },
  {
    name: 'google-adk',
    entry: 'main.py',
    question: 'When is the next train to Ghent?',
    calls: [undefined, 'next_train', undefined],
    result: '14:05',
    speakers: ['guide', 'timetable', 'timetable'],
  },
  {
    name: 'mastra',
    entry: 'start',
    question: 'How often should I water my fern?',
    calls: ['watering', undefined],
    result: '"days":3',
    speakers: ['Gardener', 'Gardener'],
  },
];

describe.each(projects)('$name', ({ name, entry, question, calls, result, speakers }) => {
  test.each(['off', 'on'])('imports, runs, shows its thread and forks, with spans %s', async (spans) => {
    const { api, model, conclave, spansCameFrom, start } = await standInWorkspace();
    const imported = JSON.parse(await conclave('import', exampleFolder(name), '--trust', '--json'));
    expect(imported).toMatchObject([{ name, entry }]);
    if (spans === 'on') await conclave('spans', 'on', name);
    const isServed = entry.includes(':');
    await start(name, isServed ? 'connected' : 'exited');
    if (isServed) await conclave('ask', name, question);
    expect([model.requests.length, model.rejected]).toEqual([calls.length, []]);

    const threads = async () => (await api.loom.find({})).rows.map(({ thread }) => thread);
    // Each of a crew's agents has a conversation of its own.
    const completed = Array(name === 'crewai' ? 2 : 1).fill('completed');
    await expect.poll(async () => (await threads()).map(({ status }) => status)).toEqual(completed);
    const count = calls.length;
    const shown = await threads();
    const sum = (field: string) => shown.reduce((total, thread) => total + thread[field], 0);
    const totals = ['turns', 'prompt', 'completion', 'estimated', 'unpriced'].map(sum);
    expect.soft(totals).toEqual([count, 1000 * count, 5 * count, 0, 0]);
    expect.soft(shown.at(-1)?.title).toContain(question);
    const turns = (await conclave('loom', 'export')).split('\n').map((line) => JSON.parse(line));
    expect(turns.map((turn) => turn.gate_calls[0]?.gate_name)).toEqual(calls);
    const afterTool = turns.findIndex(({ observation }) => observation?.includes(result)) + 1;
    expect(afterTool).toBeGreaterThan(0);
    if (spans === 'on') {
      await spansCameFrom(name);
      const noted = async () =>
        (await Promise.all(shown.toReversed().map(({ id }) => api.spans.turns({ id })))).flat();
      const spoke = async () => (await noted()).map(({ speaker, node }) => speaker ?? node);
      await expect.poll(spoke, { timeout: 30_000 }).toEqual(speakers);
      expect
        .soft(await threads(), 'Spans add no turn and no token')
        .toMatchObject(shown.map(({ turns, prompt }) => ({ turns, prompt })));
    }

    // Each fork is from the turn that read the tool's result, so it shows both the new prompt and that history.
    async function fork(...flags: string[]) {
      const before = model.requests.length;
      const output = await conclave('loom', 'fork', turns[afterTool].id, '--system', 'Be brief.', ...flags);
      return { output, sent: model.requests.slice(before).map(({ text }) => text) };
    }
    const again = await fork('--model', 'other-model');
    expect.soft(again.output).toContain('[stand-in for other-model] Prompt: Be brief.');
    expect.soft(again.sent).toEqual([expect.stringContaining(result.replaceAll('"', '\\"'))]);

    const rerun = await fork('--rerun');
    expect.soft(rerun.output).toContain('[stand-in for');
    expect.soft(rerun.sent[0]).toContain('Be brief.');
    expect.soft(rerun.sent, 'The turns before the fork cost no call').toHaveLength(count - afterTool);
    expect.soft(model.rejected).toEqual([]);
    expect((await threads()).reduce((total, { forks }) => total + forks, 0)).toBe(2);
  });
});
