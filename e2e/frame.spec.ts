import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { addressFile } from '../src/workspace/host-address.ts';
import {
  agentRow,
  conclave,
  expect,
  expectAccessible,
  openView,
  runFromPalette,
  startFromRow,
  test,
} from './support/index.ts';
import { openWindow } from './support/launch.ts';

test('what version 1 of the window stored is there on opening', async ({ workspace, launch }) => {
  workspace.add('Door');
  const { page } = await launch();
  const folder = JSON.stringify(join(workspace.agents, 'agent_Door')).slice(1, -1);
  const itemsOf = (file) => {
    const fixture = readFileSync(join(import.meta.dirname, 'fixtures', file), 'utf8');
    return Object.entries(JSON.parse(fixture.replace('FOLDER', folder)));
  };
  await expect(agentRow(page, 'Door')).toBeVisible();
  await page.evaluate((entries) => {
    for (const [key, value] of entries) localStorage.setItem(key, JSON.stringify(value));
  }, ['window-v1.json', 'unsent-v1.json'].flatMap(itemsOf));
  await page.reload();

  await expect(page.locator('html')).toHaveCSS('color-scheme', 'dark');
  await expect(page.getByRole('radio', { name: 'Logs' })).toBeChecked();
  await expect(page.getByRole('complementary', { name: 'Sidebar' })).toHaveCSS('width', /^(299|300)/);
  await expect((await openView(page, 'Messages')).getByRole('radio', { name: 'Sequence' })).toBeChecked();
  const flow = await openView(page, 'Flow');
  await expect(flow.locator('[data-id="Door/state/open"]')).toHaveCSS('transform', /, 40, 300\)$/);
  await expect(await openView(page, 'Files')).toContainText(/Unsaved.*half\san\sidea/);
  await runFromPalette(page, 'Try a prompt');
  await expect(page.getByRole('dialog').getByLabel('Input')).toHaveValue('Price the lot');
  await page.keyboard.press('Escape');
  await runFromPalette(page, 'Break on messages');
  await expect(page.getByRole('dialog').getByRole('textbox')).toHaveValue('kind:order');
});

test('the palette and the native menu offer the same commands, and either runs them', async ({ launch }) => {
  const { page, electron } = await launch();
  await expect(page).toHaveTitle('workshop – Conclave');
  const inMenu = await electron.evaluate(({ Menu }) =>
    Menu.getApplicationMenu()?.items.flatMap(({ submenu }) => submenu?.items.flatMap(({ id }) => id ?? [])),
  );
  await page.keyboard.press('Control+K');
  const options = page.getByRole('dialog').getByRole('option');
  await expect(options.filter({ hasText: 'Save the merge' })).toContainText('No merge is open.');
  const inPalette = await options.evaluateAll((all) => all.map((option) => option.dataset.value));
  expect(inPalette.length).toBeGreaterThan(50);
  expect(inPalette.toSorted()).toEqual(inMenu?.toSorted());
  await expectAccessible(page);

  await page.keyboard.type('go to loom');
  await page.keyboard.press('Enter');
  const current = page.getByRole('navigation', { name: 'Views' }).locator('[aria-current=page]');
  await expect(current).toHaveText('Loom');
  await electron.evaluate(({ Menu }) => Menu.getApplicationMenu()?.getMenuItemById('view.dna')?.click());
  await expect(current).toHaveText('DNA');
  await page.keyboard.press('Alt+ArrowLeft');
  await expect(current).toHaveText('Loom');

  await page.keyboard.press('?');
  await expect(page.getByRole('dialog', { name: 'Keyboard shortcuts' })).toBeVisible();
  await expectAccessible(page);
});

test('markup from names, payloads and models is only text, in every view, and each view passes axe', async ({
  workspace,
  launch,
}) => {
  const markup = '<img src=x onerror=alert(1)><script>alert(2)</script>';
  workspace.write('agents/agent_Imp/agent.json', JSON.stringify({ description: markup }));
  workspace.write(
    'agents/agent_Imp/agent.ts',
    `import { createAgent, stay } from 'conclave';
import { cantrip, scriptedLlm } from 'conclave/engine';
const markup = '${markup} ![](http://127.0.0.1:9/x.png) [go](javascript:alert(3)) \\x1b]0;title\\x07\\x1b]52;c;aGk=\\x07';
const agent = createAgent({ name: '<img src=x>', flow: { triggers: ['heard'] } });
const imp = cantrip({ name: 'imp', llm: scriptedLlm(() => ({ text: markup, done: markup })), circle: { gates: ['done'], wards: { maxTurns: 2 } } });
agent.uploadStates(() => 'idle');
agent.receive('idle', { name: '<img src=x>' }, () => stay('heard'));
agent.send('idle', { onTriggers: ['heard'] }, async () => {
  console.log(markup);
  return { kind: markup, [markup]: await imp.cast(markup).answer() };
});
await agent.run();
`,
  );
  const { page, api } = await launch();
  await startFromRow(page, 'Imp');
  await api.messages.send({ text: JSON.stringify({ to: markup }) });
  const log = await openView(page, 'Messages');
  await log.locator('tbody').getByRole('row').filter({ hasText: 'Imp' }).click();
  await expect(page.getByRole('complementary', { name: 'Details' })).toContainText(markup);
  await expect(await openView(page, 'Loom')).toContainText(markup);

  const tabs = page.getByRole('navigation', { name: 'Views' }).getByRole('button');
  for (const title of await tabs.allTextContents()) {
    const view = await openView(page, title);
    await expect(view.getByRole('img', { name: 'Loading' })).toHaveCount(0);
    await expect(
      page.locator('body :is(script, img[src=x], img[src^=http], a[href^=javascript])'),
    ).toHaveCount(0);
    await expectAccessible(page);
  }
  await expect(page).toHaveTitle('workshop – Conclave');
  for (const command of ['messages', 'trace', 'logs Imp']) {
    const { stdout } = await conclave(workspace, ...command.split(' '));
    expect(stdout).toContain('<img');
    expect(stdout).not.toContain('\x1b]');
  }

  await runFromPalette(page, 'Settings');
  for (const button of await page
    .getByRole('navigation', { name: 'Settings pages' })
    .getByRole('button')
    .all()) {
    await button.click();
    await expectAccessible(page);
  }
});

test('the page is sandboxed, cannot leave, and reaches nothing outside', async ({ workspace }) => {
  let requests = 0;
  const outside = createServer((_, response) => response.end(`${++requests}`)).listen(0, '127.0.0.1');
  await once(outside, 'listening');
  const url = `http://127.0.0.1:${(outside.address() as AddressInfo).port}/`;
  const { page, electron, close } = await openWindow(workspace);
  try {
    await expect(page).toHaveTitle('workshop – Conclave');
    const preferences = await electron.evaluate(({ BrowserWindow, dialog }) => {
      dialog.showMessageBox = async () => ({ response: 1, checkboxChecked: false });
      return BrowserWindow.getAllWindows()[0].webContents.getLastWebPreferences();
    });
    expect(preferences).toMatchObject({ sandbox: true, contextIsolation: true, nodeIntegration: false });

    const tried = await page.evaluate(async (url) => {
      const script = Object.assign(document.createElement('script'), { text: 'window.ran = true' });
      document.body.append(script, Object.assign(document.createElement('iframe'), { src: url }));
      const status = (address: string) =>
        fetch(address).then(
          ({ status }) => status,
          () => 'refused',
        );
      const outcome = {
        node: typeof process + typeof require,
        script: 'ran' in window,
        fetch: await status(url),
        file: await status('/%2e%2e%2f%2e%2e%2fpackage.json'),
        popup: window.open(url),
      };
      location.href = url;
      return outcome;
    }, url);
    expect(tried).toEqual({
      node: 'undefinedundefined',
      script: false,
      fetch: 'refused',
      file: 404,
      popup: null,
    });
    const addresses = () =>
      electron.evaluate(({ webContents }) =>
        webContents.getAllWebContents().map((each) => !each.isLoading() && each.getURL()),
      );
    await expect.poll(addresses).toEqual(['app://conclave/index.html']);
    expect(requests).toBe(0);
  } finally {
    await close();
    outside.close();
  }
});

test('a crashed host is restarted and the window says so; a second instance is turned away', async ({
  workspace,
  launch,
}) => {
  workspace.add('Door');
  const { page, api, electron } = await launch();
  await api.messages.send({ text: '"before the crash"' });
  const log = await openView(page, 'Messages');

  const args = await electron.evaluate(() =>
    process.argv.slice(1).filter((arg) => !/inspect|debugging/.test(arg)),
  );
  const second = spawn(`${process.env.CONCLAVE_ELECTRON}`, args, {
    env: { ...process.env, ...workspace.env },
  });
  const said = second.stderr.toArray();
  await once(second, 'exit');
  expect((await said).join('')).toContain('already has a window');
  expect((await conclave(workspace, 'serve')).stderr).toContain(
    'Another Conclave is already running this workspace',
  );

  process.kill(Number(addressFile(workspace).read()?.pid), 'SIGKILL');
  await expect(page.getByText('The host stopped unexpectedly')).toContainText('It was restarted');
  await startFromRow(page, 'Door');
  await conclave(workspace, 'send', '{"op":"status"}');
  await expect(log).toContainText(/before the crash.*closed/s);
});

test('a damaged database is named in the window, and kept', async ({ workspace }) => {
  const garbage = 'This is no database. '.repeat(100);
  workspace.write('.conclave/conclave.db', garbage);
  const { page, close } = await openWindow(workspace);
  try {
    await expect(page.getByRole('alert')).toContainText(
      /conclave\.db: The database is damaged\. It was left as it is/,
    );
    await expectAccessible(page);
  } finally {
    await close();
  }
  expect(readFileSync(workspace.database, 'utf8')).toBe(garbage);
});
