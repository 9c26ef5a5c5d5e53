import { appendFileSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { dnaEditor } from './support/dna.ts';
import { agentRow, conclave, crashPage, expect, expectAccessible, openView, test } from './support/index.ts';
import { addLlmAgents } from './support/llm-agents.ts';

function filesOf(folder: string) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  const paths = files.map(({ parentPath, name }) => join(parentPath, name));
  return Object.fromEntries(paths.map((path) => [relative(folder, path), readFileSync(path, 'latin1')]));
}

test('a merge is dragged together, resolved, saved and launched', async ({ workspace, launch }) => {
  workspace.add('Door', 'Turnstile', 'Greeter');
  const { page, api } = await launch();
  const dna = await dnaEditor(page);
  const { card, parents, result, dialog, toDo } = dna;
  await expectAccessible(page);
  await dna.merge('Door', 'Turnstile');

  await test.step('drag a gene out and in again, and the graph follows', async () => {
    await card('Door/onPush').dragTo(parents.getByRole('heading', { name: 'Parents' }));
    await expect(card('Door/onPush')).toBeHidden();
    await expect(dna.graph.locator('[data-gene=onPush]')).toBeHidden();
    await card('Door/onPush', parents).dragTo(result.getByRole('heading', { name: 'Result' }));
    await expect(dna.graph.locator('[data-gene=onPush]')).toBeVisible();
  });

  await test.step('work through the to-do list', async () => {
    await expect(toDo.getByRole('status')).toHaveText('3 left');
    await expectAccessible(page);
    await expect(card('Door/onCoin')).toHaveAttribute('data-focus', 'true');
    await page.keyboard.press('n');
    await expect(toDo.getByRole('button', { expanded: true })).toContainText('"push"');
    await toDo.getByRole('button', { name: 'Leave as it is' }).click();
    await expect(toDo.getByRole('status')).toHaveText('2 left');
    await expect(toDo.getByRole('button', { expanded: true })).toContainText('"coin"');
    await page.keyboard.press('p');
    await toDo.getByRole('button', { name: "Drop Turnstile's on_status" }).click();
    await expect(card('Turnstile/on_status')).toBeHidden();
  });

  await test.step("drop in a third parent, reorder its hooks, and share Python's with TypeScript", async () => {
    await expect(agentRow(page, 'Greeter')).toBeHidden();
    await page.keyboard.press('Control+B');
    await agentRow(page, 'Greeter').dragTo(parents);
    await expect(dna.group('Greeter')).toBeVisible();
    // With the list out of the way, both ends of each drag are in sight.
    await toDo.getByRole('button', { name: 'Fold the list' }).click();
    const hooks = dna.group('Greeter').getByRole('list', { name: 'Receive hooks' }).getByRole('listitem');
    await expect(hooks).toHaveText([/require_object/, /refuse_blocked/]);
    await card('Greeter/refuse_blocked').dragTo(card('Greeter/require_object'));
    await expect(hooks).toHaveText([/refuse_blocked/, /require_object/]);
    await card('Greeter/require_object').getByRole('button').first().press('Alt+ArrowUp');
    await expect(hooks).toHaveText([/require_object/, /refuse_blocked/]);
    await card('Greeter/sign', parents).dragTo(dna.group('Door').getByRole('heading', { name: 'Door' }));
    await expect(card('Greeter/sign', dna.group('Door'))).toBeVisible();
  });

  await test.step('rename a state in the graph', async () => {
    await dna.graph.locator('.flow-node[data-state=unlocked]').click();
    await dialog.getByLabel('New name').fill('locked');
    await expect(dialog.getByRole('checkbox', { name: 'locked --[coin]--> locked' }).first()).toBeChecked();
    await expect(dialog.getByRole('checkbox', { name: 'Make unlocked and locked one state' })).toBeVisible();
    await expect(dialog.getByRole('button', { name: 'Rename' })).toBeDisabled();
    await expectAccessible(page);
    await dialog.getByLabel('New name').fill('not locked');
    await page.keyboard.press('Enter');
    await expect(dialog.getByRole('alert')).toContainText('cannot name a state');
    await dialog.getByLabel('New name').fill('free');
    await page.keyboard.press('Enter');
    await expect(card('Turnstile/on_coin')).toContainText('locked --[coin]--> free');
  });

  await dna.save('Gate');
  await dialog.getByRole('button', { name: 'Launch' }).click();
  await expect(page.getByRole('listitem', { name: 'Gate' })).toContainText('Connected');
  await expect.poll(() => api.dna.drafts()).toEqual([]);
  await api.messages.send({ text: '{"op":"coin","value":2}' });
  const answers = async () =>
    (await api.messages.page({ filter: 'from:Gate' })).messages.map(({ content }) => content).sort();
  await expect
    .poll(answers)
    .toEqual(
      expect.arrayContaining([
        expect.stringMatching(/Come in.*greeter/),
        expect.stringMatching(/moved.*free/),
      ]),
    );
});

test('a Python tool is dragged onto a cantrip, tried, saved and called', async ({
  workspace,
  launch,
  mockModel,
}) => {
  addLlmAgents(workspace);
  const { page, api } = await launch();
  // The scripted model calls look_up_order if it has that tool, and repeats what the tool said.
  await mockModel(({ tools, messages }) => {
    const last = messages.at(-1);
    if (last.role === 'tool') return { text: `Your order was ${last.content}` };
    const canLook = tools.some((tool) => tool.function.name === 'look_up_order');
    return canLook ? { calls: [['look_up_order', { number: '1042' }]] } : { text: 'I cannot see orders.' };
  }, api);
  const dna = await dnaEditor(page);
  const { dialog } = dna;
  await dna.merge('Support', 'Orders');
  const support = dna.result.getByRole('article', { name: 'support' });
  const source = join(workspace.agents, 'agent_Support', 'agent.ts');

  await test.step('each card says what a drop would do', async () => {
    const tool = (name) => dna.parents.getByRole('listitem', { name, exact: true });
    await dna.drag(
      tool('opening_hours'),
      dna.result.getByRole('article', { name: 'Billing' }),
      async (card) => {
        await expect(card).toHaveAttribute('data-offer', 'refused');
        await expect(card.getByRole('status')).toContainText('TypeScript');
      },
    );
    await dna.drag(tool('look_up_order'), support, (card) =>
      expect(card.getByRole('status')).toHaveText('Give look_up_order to support'),
    );
    await expect(support.getByRole('listitem', { name: 'look_up_order' })).toBeVisible();
    await expect(dna.graph.getByRole('button', { name: 'look_up_order' })).toBeVisible();
    await expect(dna.group('Orders')).toBeHidden();
    await support
      .getByRole('button', { name: /^Prompt/ })
      .first()
      .click();
    await expect(dna.gene.locator('mark')).toHaveText(/shop/);
    await expectAccessible(page);
  });

  await test.step("a trial shows both sides' threads and costs", async () => {
    await api.messages.send({ text: '"Where is order 1042?"' });
    await dna.view.getByRole('button', { name: 'Trial run' }).click();
    await dialog.getByRole('button', { name: 'Add recorded messages' }).click();
    await expect(dialog.getByRole('textbox', { name: 'Messages', exact: true })).toHaveValue(/order 1042/);
    await dialog.getByRole('button', { name: 'Run', exact: true }).click();
    await expect(dialog.getByRole('row', { name: /order 1042/ })).toContainText(
      /differs.*cannot see orders.*look_up_order.*shipped on Monday/s,
      { timeout: 90_000 },
    );
    await expect(dialog.getByRole('columnheader', { name: 'The result sent' })).toContainText(
      /2 turns.*\$0\.0/,
    );
    await dialog.getByRole('button', { name: 'Close' }).click();
  });

  await test.step('saving in place refuses a file that changed after its diff', async () => {
    await dna.view.getByRole('button', { name: 'Save…' }).click();
    await dialog.getByRole('radio', { name: 'In Support itself' }).click();
    await expect(dialog.getByRole('region', { name: 'agent.ts' })).toContainText('look_up_order');
    appendFileSync(source, '// Added meanwhile.\n');
    await dialog.getByRole('button', { name: 'Save in place' }).click();
    await expect(dialog.getByRole('alert')).toContainText('nothing was written');
    await dialog.getByRole('button', { name: 'Save in place' }).click();
    await dialog.getByRole('button', { name: 'Launch' }).click();
    expect(readFileSync(source, 'utf8')).toMatch(/look_up_order.*Added meanwhile/s);
  });

  await expect(agentRow(page, 'Support')).toContainText('Connected');
  expect((await conclave(workspace, 'ask', 'Support', 'Where is order 1042?')).stdout).toContain(
    'shipped on Monday',
  );

  await test.step("a fork's prompt is kept, and a turn leads back to it", async () => {
    const loom = await openView(page, 'Loom');
    await loom.getByRole('option', { name: /order 1042/ }).click();
    await loom.getByRole('button', { name: 'Fork from here' }).first().click();
    await dialog.getByText('Change the system prompt').click();
    const prompt = dialog.getByRole('textbox', { name: 'System prompt' });
    await expect(prompt).toHaveValue(/Fern & Fig/);
    await prompt.fill((await prompt.inputValue()).replace('warm', '"dry"'));
    await dialog.getByRole('button', { name: 'Fork', exact: true }).click();
    await loom.getByRole('button', { name: 'Keep this change…' }).click();
    await expect(dialog.getByRole('region', { name: 'agent.ts' })).toContainText('+Be "dry"');
    await dialog.getByRole('button', { name: 'Write it to the source' }).click();
    await expect(dialog).toBeHidden();
    expect(readFileSync(source, 'utf8')).toMatch(/customers of \$\{shop\}.*Be "dry" and brief/s);
    await loom.getByRole('button', { name: 'Open the prompt that made it' }).last().click();
    await expect(dna.gene.getByRole('textbox', { name: 'Prompt' })).toHaveValue(/Be "dry"/);
  });
});

test('the same choices give the same files in any order, and leave the parents alone', async ({
  workspace,
  launch,
}) => {
  workspace.add('Door', 'Turnstile');
  const before = filesOf(workspace.agents);
  const { page } = await launch();
  const dna = await dnaEditor(page);
  const drop = (key: string) => dna.card(key, dna.parents).getByRole('button', { name: 'Leave out' }).click();
  async function tick(...triggers: string[]) {
    await dna.pick('Door/status');
    for (const name of triggers) {
      await dna.gene.getByRole('checkbox', { name }).click();
      await expect(dna.gene.getByRole('checkbox', { name })).toBeChecked();
    }
  }
  async function saveAndTakeAway(as: string) {
    await dna.save('Child');
    await dna.dialog.getByRole('button', { name: 'Done' }).click();
    renameSync(join(workspace.agents, 'agent_Child'), join(workspace.root, as));
    return filesOf(join(workspace.root, as));
  }

  await dna.merge('Door', 'Turnstile');
  await drop('Door/farewell');
  await drop('Turnstile/refuse');
  await tick('paid', 'passed');
  const first = await saveAndTakeAway('first');

  await dna.merge('Turnstile', 'Door');
  await tick('passed', 'paid');
  await drop('Turnstile/refuse');
  await drop('Door/onCoin');
  await page.keyboard.press('Control+Z');
  await page.keyboard.press('Control+Z');
  await expect(dna.card('Turnstile/refuse')).toBeVisible();
  await page.keyboard.press('Control+Shift+Z');
  await drop('Door/farewell');

  expect(await saveAndTakeAway('second')).toEqual(first);
  expect(first['strands/Door/agent.ts']).not.toContain('farewell');
  expect(filesOf(workspace.agents)).toEqual(before);
});

test('a draft and the running agents survive a crash of the page', async ({ workspace, launch }) => {
  workspace.add('Door', 'Turnstile');
  const { page, api, electron } = await launch();
  const pids = async () => (await api.agents.list()).agents.map(({ run }) => run?.pid);
  await api.agents.start({ names: ['Door', 'Turnstile'], wait: true });
  const running = await pids();
  const dna = await dnaEditor(page);
  await dna.merge('Door', 'Turnstile');

  await dna.graph
    .locator('.flow-node[data-state=open] .flow-source')
    .dragTo(dna.graph.locator('.flow-node[data-state=closed]'));
  await expect(dna.dialog.getByLabel('Route')).toHaveValue('open --> closed');
  await dna.dialog.getByLabel('Route').fill('open --[slam]--> closed');
  await page.keyboard.press('Enter');
  await expect(dna.result).toContainText('open --[slam]--> closed');
  await dna.pick('Door/welcome');
  await dna.retype('Come', 'Step');
  await dna.gene.getByRole('radio', { name: 'Diff with parent' }).click();
  await expect(dna.gene.locator('.monaco-diff-editor .char-insert').first()).toBeAttached();

  // Playwright loses a page that crashes, so the new one is read through Electron.
  const text = () =>
    electron.evaluate(({ BrowserWindow }) =>
      BrowserWindow.getAllWindows()[0].webContents.executeJavaScript('document.body.innerText'),
    );
  await crashPage(electron);
  await expect.poll(text).toMatch(/--\[slam\]--> closed.*welcome\s+edited/s);
  expect(await pids()).toEqual(running);
  expect(running).toEqual([expect.any(Number), expect.any(Number)]);
});

test("a parent's later change is merged in three ways, and bad DNA is refused by name", async ({
  workspace,
  launch,
}) => {
  workspace.add('Door', 'Turnstile');
  const { page } = await launch();
  const dna = await dnaEditor(page);

  const choosing = page.waitForEvent('filechooser');
  await dna.view.getByRole('button', { name: 'Open a DNA file…' }).click();
  await (await choosing).setFiles(workspace.write('cut.json', '[\n{"type": "receive",'));
  await expect(dna.view.getByRole('alert')).toContainText(/cut short.*cut\.json:2/);

  await dna.merge('Door', 'Turnstile');
  await dna.pick('Door/welcome');
  await dna.retype('Come', 'Step');
  await dna.save('Gate');
  const door = join(workspace.agents, 'agent_Door', 'agent.ts');
  await dna.dialog.getByRole('button', { name: 'Done' }).click();
  await expect(dna.view.getByRole('heading', { name: 'Edit or merge agents' })).toBeVisible();
  writeFileSync(
    door,
    readFileSync(door, 'utf8').replace('Come in.', 'Enter.').replace('Goodbye.', 'Farewell.'),
  );

  await dna.view.getByRole('button', { name: 'Re-merge…' }).click();
  await expect(dna.dialog.getByRole('status')).toHaveText('1 conflict left.');
  await dna.dialog.getByRole('radio', { name: 'Keep mine' }).click();
  await expect(page.locator('.monaco-diff-editor')).toBeVisible();
  await dna.dialog.getByRole('button', { name: 'Open in the editor' }).click();
  await dna.settled();
  await dna.save('Gate2');
  expect(filesOf(join(workspace.agents, 'agent_Gate2'))['strands/Door/agent.ts']).toMatch(
    /Step in\..*Farewell\./s,
  );
});

test("a gene's form, its source and a second window each keep what the others did", async ({
  workspace,
  serve,
}) => {
  workspace.add('Door', 'Turnstile');
  const { page, api } = await serve();
  const one = await dnaEditor(page);
  await one.merge('Door', 'Turnstile');
  const route = one.gene.getByLabel('Route');
  const lines = one.gene.locator('.view-lines');

  await test.step('an empty route is refused, and kept as typed', async () => {
    await one.pick('Door/onCoin');
    await route.fill('');
    await one.pick('Door/onPush');
    await one.pick('Door/onCoin');
    await expect(one.gene).toContainText('empty route never runs');
    await expect(one.card('Door/onCoin')).toContainText('closed --[coin]--> open');
  });

  await test.step('a route survives typing in the source straight afterwards', async () => {
    await expect(lines).toContainText('onCoin');
    await route.fill('closed --[token]--> open');
    await lines.click();
    await page.keyboard.press('Control+End');
    await page.keyboard.type(' // one');
    await expect(lines).toContainText(/token.*one/);
    await page.keyboard.type(' two');
    await one.settled();
    await expect(lines).toContainText(/token.*one\stwo/);
    await expect(route).toHaveValue('closed --[token]--> open');
  });

  const other = await page.context().newPage();
  const token = await page.evaluate(() => sessionStorage.getItem('token'));
  // While this is set, the second window hears nothing from the host.
  let held: (string | Buffer)[] | undefined;
  let release = () => {};
  await other.routeWebSocket(/./, (socket) => {
    socket.connectToServer().onMessage((message) => (held ? held.push(message) : socket.send(message)));
    release = () => {
      for (const message of held ?? []) socket.send(message);
      held = undefined;
    };
  });
  await other.goto(`${page.url()}#token=${token}`);
  const two = await dnaEditor(other);
  const drop = (editor, key) =>
    editor.card(key, editor.parents).getByRole('button', { name: 'Leave out' }).click();

  await test.step('each window takes in the choices of the other', async () => {
    await drop(two, 'Door/farewell');
    await expect(one.card('Door/farewell')).toBeHidden();
    await expect(one.view).toContainText('with a change from another window');
    await drop(one, 'Door/welcome');
    await expect(two.card('Door/welcome')).toBeHidden();
    await two.settled();
  });

  await test.step('choices made at once become two drafts', async () => {
    held = [];
    await drop(one, 'Door/status');
    await expect(one.card('Door/status')).toBeHidden();
    await one.settled();
    await drop(two, 'Turnstile/refuse');
    release();
    await expect(two.view).toContainText('Your version is now a separate draft');
    const dropped = (await api.dna.drafts()).map(({ plan }) =>
      Object.keys(plan.genes).filter((key) => plan.genes[key].dropped),
    );
    expect(dropped).toEqual([
      ['Door/farewell', 'Door/welcome', 'Turnstile/refuse'],
      ['Door/farewell', 'Door/status', 'Door/welcome'],
    ]);
  });

  await test.step('a draft that is discarded elsewhere can be kept', async () => {
    for (const { id } of await api.dna.drafts()) await api.dna.deleteDraft({ id });
    await one.view.getByRole('button', { name: 'Keep it as a draft' }).click();
    await one.settled();
    expect(await api.dna.drafts()).toHaveLength(1);
  });
});
