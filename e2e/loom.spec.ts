import { turnLine, turnsOf } from '../src/model/loom/turns.ts';
import { ThreadBuilder } from '../src/store/loom/test-support/thread-builder.ts';
import { agentRow, expect, expectAccessible, openView, runFromPalette, test } from './support/index.ts';

const exportOf = ({ entries }: ThreadBuilder) =>
  turnsOf(entries)
    .map((turn) => JSON.stringify(turnLine(turn, null)))
    .join('\n');

test("an agent's thread is read, searched, marked, forked and compared", async ({ workspace, launch }) => {
  workspace.add('Oracle');
  const { page, api } = await launch();
  const view = await openView(page, 'Loom');
  await expect(view.getByText('No threads yet')).toBeVisible();
  await api.agents.start({ names: ['Oracle'], wait: true });
  const asked = await api.messages.send({ text: '{"op": "ask", "text": "What is 6 times 7?"}' });

  const transcript = view.getByRole('region', { name: 'Transcript' });
  const dialog = page.getByRole('dialog');
  const details = page.getByRole('complementary', { name: 'Details' });
  await expect(transcript.getByRole('article', { name: 'Turn 2' })).toContainText('6 times 7 gives 42');
  await expect(transcript.getByRole('article', { name: 'Turn 1' })).toContainText('Scripted');
  await expect(transcript.getByRole('region', { name: 'Call to calculate' })).toContainText(/Result\s*42/);

  await test.step('the keyboard walks the outline, and the transcript ends at the picked turn', async () => {
    await view.getByRole('tree').press('ArrowUp');
    await expect(transcript.getByRole('article')).toHaveCount(2);
    // A dialog gives the focus back, so the keys still reach the tree.
    await page.keyboard.press('s');
    await expect(dialog).toContainText('What the model was sent');
    await page.keyboard.press('Escape');
    await expect(view.getByRole('tree')).toBeFocused();
    await page.keyboard.press('b');
    await page.keyboard.press('Enter');
    await details.getByLabel('Reward').fill('0.5');
    await page.keyboard.press('Enter');
    await expect(transcript).toContainText('Reward 0.5');
    await expectAccessible(page);
    await details.getByRole('button', { name: 'What was sent' }).click();
    await expect(dialog).toContainText('Use calculate for any arithmetic');
    await page.keyboard.press('Escape');
  });

  await test.step('a fork with another gate result runs twice', async () => {
    await details.getByRole('button', { name: 'Fork from here' }).click();
    await dialog.getByText("Change a tool's result").click();
    await dialog.getByLabel('Result of calculate').fill('forty');
    await dialog.getByLabel('Runs').fill('2');
    await dialog.getByRole('button', { name: 'Run 2 forks' }).click();
    await expect(dialog.getByRole('alert')).toContainText('not valid JSON');
    await expect(dialog.getByRole('alert')).toBeInViewport({ ratio: 1 });
    await expect(dialog.getByLabel('Provider').locator(':checked')).toHaveText("The agent's choice");
    await expectAccessible(page);
    await dialog.getByLabel('Result of calculate').fill('1001');
    await dialog.getByRole('button', { name: 'Run 2 forks' }).click();
    await expect(transcript).toContainText('2 of 2 forks from here completed');
    await transcript.getByRole('button', { name: 'Fork 2' }).click();
    await expect(transcript).toContainText('3 of 3');
  });

  await test.step('the comparison begins where the branches part', async () => {
    await transcript.getByRole('button', { name: 'Compare branches' }).click();
    const comparison = view.getByRole('region', { name: 'Comparison' });
    await expect(comparison.getByRole('article', { name: 'Turn 2' })).toContainText([
      'gives 42',
      'gives 1001',
    ]);
    await expect(comparison).toContainText('2 steps in common');
    await expect(comparison.getByRole('article', { name: 'Turn 1' })).toHaveCount(0);
    await comparison.getByRole('button', { name: 'Back to the thread' }).click();
  });

  await test.step('search finds turns by text, bookmark and gate', async () => {
    const found = view.getByRole('listbox', { name: 'Threads' }).getByRole('option');
    await view.getByRole('searchbox').fill('"gives 42"');
    await found.filter({ has: page.locator('mark') }).click();
    await expect(transcript).toContainText('Original');
    await view.getByRole('searchbox').fill('');
    await view.getByRole('button', { name: 'Only bookmarks' }).click();
    await expect(found).toContainText(['Let me work that out']);
    await view.getByRole('button', { name: 'Filters' }).click();
    await view.getByRole('textbox', { name: 'Tool' }).fill('fetch');
    await expect(view.getByText('Nothing matches. 4 turns are hidden.')).toBeVisible();
    await view.getByRole('button', { name: 'Clear' }).click();
  });

  await test.step('a turn leads to its message, which lights up the turns that it caused', async () => {
    await details.getByRole('button', { name: 'The message that caused it' }).click();
    await expect(details).toContainText(`Message ${asked.id}`);
    await openView(page, 'Loom');
    await expect(view.locator('[data-caused="true"]')).toHaveCount(2);
  });
});

test("a provider is set up, a Python agent's calls are recorded, and Cancel outlives a reload", async ({
  workspace,
  launch,
  mockModel,
}) => {
  const hostile =
    '**Noted** \x1b[2J\u202e <img src=x onerror=alert(1)> ![pixel](http://127.0.0.1:1/pixel.png)';
  const model = await mockModel(({ messages }) => {
    const { content } = messages.at(-1);
    if (content.includes?.('Call ping')) return { calls: [['ping', { word: 'hello' }]] };
    if (content === 'Edit')
      return { calls: [['apply_patch', { edits: [{ path: 'note.txt', new_text: 'fresh' }] }]] };
    return messages[0].content === 'Edit'
      ? { text: 'Still going', hang: true }
      : { text: `${hostile} ${content}` };
  });
  workspace.write('agents/agent_Scribe/requirements.txt', 'openai\n');
  workspace.write(
    'agents/agent_Scribe/agent.py',
    `import os
from openai import AsyncOpenAI
from summoner.client import SummonerClient

client = SummonerClient(name="Scribe")
llm = AsyncOpenAI()
spare = AsyncOpenAI(base_url="http://localhost:1/v1")
history = []

@client.receive(route="")
async def note(message):
    history.append({"role": "user", "content": message["content"]["text"]})
    system = {"role": "system", "content": f"Note number {len(history)}"}
    stream = await llm.chat.completions.create(model=os.environ["OPENAI_MODEL"], messages=[system, *history], stream=True)
    reply = "".join([chunk.choices[0].delta.content or "" async for chunk in stream])
    history.append({"role": "assistant", "content": reply})

client.run(config_dict={})
`,
  );
  const { page, api } = await launch({ env: { OPENAI_BASE_URL: '', OPENAI_API_KEY: '', OPENAI_MODEL: '' } });
  const dialog = page.getByRole('dialog');
  await runFromPalette(page, 'Set up models');
  await dialog.getByRole('button', { name: 'Add a provider' }).click();
  await dialog.getByLabel('Kind').selectOption('custom');
  await dialog.getByLabel('Base URL').fill(model.baseUrl);
  await dialog.getByRole('textbox', { name: 'Model' }).fill('gpt-4o');
  await dialog.getByRole('button', { name: 'Test connection' }).click();
  await expect(dialog.getByText('It called a tool')).toBeVisible();
  await dialog.getByRole('button', { name: 'Save' }).click();
  await expect(dialog.getByRole('region', { name: 'custom' })).toContainText('Default');
  await page.keyboard.press('Escape');

  const [scribe] = await api.agents.start({ names: ['Scribe'], wait: true });
  expect(scribe.status).toMatchObject({ type: 'connected' });
  let view = await openView(page, 'Loom');
  for (const [index, text] of ['first', 'second'].entries()) {
    await api.messages.send({ text: JSON.stringify({ text }) });
    const turn = view.getByRole('article', { name: `Turn ${index + 1}` });
    await expect(turn).toContainText(
      `Noted \\x1b[2J\\u202e <img src=x onerror=alert(1)> [image: pixel] ${text}`,
    );
    await expect(turn.locator('img')).toHaveCount(0);
  }
  await expect(view.getByRole('option')).toContainText([/Scribe.*2 turns.*\$0\.00/]);
  await expect(page.getByRole('button', { name: /\$0\.00\d+ today/ })).toBeVisible();
  await expect(view.getByRole('button', { name: 'Show the message that caused this' })).toHaveCount(2);
  const second = view.getByRole('article', { name: 'Turn 2' });
  await second.getByText('With another system prompt').click();
  await expect(second).toContainText('Note number 3');
  await expect(agentRow(page, 'Scribe')).toContainText('Not all calls are recorded');

  await view.getByRole('button', { name: 'Try a prompt' }).click();
  await dialog.getByLabel('Input').fill('Edit');
  await dialog.getByRole('checkbox', { name: /^apply_patch/ }).check();
  await dialog.getByRole('textbox', { name: 'Folder' }).fill(workspace.root);
  await dialog.getByRole('button', { name: 'Run', exact: true }).click();
  const question = page.getByRole('dialog', { name: 'Allow apply_patch?' });
  await expect(question).toContainText('+fresh');
  await question.getByRole('button', { name: 'Close' }).click();
  await view.getByRole('button', { name: 'Review' }).click();
  await question.getByRole('button', { name: 'Allow' }).click();
  await expect(view.getByRole('region', { name: 'Call to apply_patch' })).toContainText('+fresh');

  await page.reload();
  await expect(page.getByRole('button', { name: 'Cancel all LLM runs' })).toBeVisible();
  view = await openView(page, 'Loom');
  await expect(view.getByRole('article', { name: 'Turn in progress' })).toContainText('Still going');
  await view.getByRole('button', { name: 'Cancel', exact: true }).click();
  await expect(view.getByRole('article', { name: 'Turn 2' })).toContainText(/Still going\s*Cancelled/);
  await expect.poll(() => model.requests.at(-1).closed).toBe(true);
  await view.getByRole('button', { name: 'Go on' }).click();
  await expect(view.getByRole('article', { name: 'Turn in progress' })).toContainText('Still going');

  await view.getByRole('button', { name: 'Try a prompt' }).click();
  await dialog.getByLabel('Provider').selectOption('custom');
  await api.loom.providers.remove({ name: 'custom' });
  await expect(dialog.getByLabel('Provider').locator(':checked')).toHaveText('custom (not set up)');
});

test('a huge thread keeps the page small, and a wide one shows whose child is whose', async ({ launch }) => {
  const wide = new ThreadBuilder().intent('Fan out');
  for (let parent = 1; parent <= 5; parent++) {
    wide.turn({ text: `Parent ${parent}` }, () => {
      for (let child = 0; child < 20; child++) wide.child().intent(`Of parent ${parent}`).turn().end();
    });
  }
  const long = new ThreadBuilder().intent('Go on and on');
  for (let turn = 1; turn < 10_000; turn++) long.turn({ text: `Step ${turn}` });
  long.turn({ gate: 'read', value: 'QUJD'.repeat(1_300_000) }).end();
  const { page, api } = await launch();
  await api.loom.import({ file: 'big.jsonl', text: `${exportOf(wide)}\n${exportOf(long)}` });

  const view = await openView(page, 'Loom');
  const last = view.getByRole('article', { name: 'Turn 10000' });
  await expect(last).toContainText('A very long value is cut short');
  expect((await last.innerText()).length).toBeLessThan(2000);
  await view.getByRole('tree').press('Home');
  await expect(view.getByRole('treeitem', { name: 'Turn 1: Step 1' })).toBeVisible();
  expect(await view.getByRole('treeitem').count()).toBeLessThan(100);

  await view.getByRole('option', { name: 'Fan out' }).click();
  await view.getByRole('radio', { name: 'Graph' }).click();
  await expect(view.locator('.loom-box')).toHaveCount(206);
  await view.locator('.loom-line[data-kind="child"] .canvas-hit').nth(45).dispatchEvent('click');
  await expect(view.locator('[data-emphasis="picked"]')).toHaveAccessibleName('Child 46 Of parent 3');
  await expect(view.locator('[data-emphasis="near"]')).toContainText(['Parent 3', 'Turn 1']);
  await view.getByRole('radio', { name: 'Waterfall' }).click();
  await expect(
    view.getByRole('tree', { name: 'Waterfall' }).getByRole('treeitem', { selected: true }),
  ).toContainText('Child 46');
});
