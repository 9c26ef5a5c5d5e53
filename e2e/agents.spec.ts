import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { startRelay } from '../src/relay/index.ts';
import { openSecrets } from '../src/workspace/secrets/secrets.ts';
import { agentRow, doubleClick, expect, expectAccessible, runFromPalette, test } from './support/index.ts';

const parrot = `import { createInterface } from 'node:readline';
import { createAgent } from 'conclave';
const agent = createAgent({ name: 'Parrot' });
createInterface({ input: process.stdin }).on('line', (line) => {
  if (line === 'leave') void agent.travelTo('127.0.0.1', Number(process.env.ELSEWHERE));
  console.log('heard', line, process.argv[2], process.env.TEST_KEY);
});
agent.receive('any', () => {});
await agent.run();
`;

test('an imported agent is trusted, configured, typed to, searched and removed', async ({
  workspace,
  launch,
}) => {
  await using elsewhere = await startRelay({ port: 0 });
  workspace.write('downloads/agent_Parrot/agent.ts', parrot);
  const { page } = await launch();
  const dialog = page.getByRole('dialog');
  const row = agentRow(page, 'Parrot');

  await page.getByRole('button', { name: 'Import…' }).click();
  await dialog.getByLabel('Folder or git URL').fill(join(workspace.root, 'nowhere'));
  await dialog.getByRole('button', { name: 'Import' }).click();
  await expect(dialog.getByRole('alert')).toContainText('There is no such folder');
  await dialog.getByLabel('Folder or git URL').fill(join(workspace.root, 'downloads'));
  await dialog.getByRole('button', { name: 'Import' }).click();
  await expect(row).toContainText('Untrusted');

  await runFromPalette(page, 'Secrets');
  await dialog.getByLabel('Name').fill('TEST_KEY');
  await dialog.getByLabel('Value').fill('canary-value\nand a second line');
  await dialog.getByRole('button', { name: 'Store' }).click();
  await dialog.getByRole('button', { name: 'Give to' }).click();
  expect(openSecrets(workspace).get('TEST_KEY')).toBe('canary-value\nand a second line');
  await page.getByRole('menuitem', { name: 'Parrot' }).click();
  await expect(dialog.getByRole('listitem', { name: 'TEST_KEY' })).toContainText('Parrot');
  await expectAccessible(page);
  await dialog.getByRole('button', { name: 'Close' }).click();

  await row.getByText('Parrot').click();
  const details = page.getByRole('complementary', { name: 'Details' });
  await details.getByLabel('Arguments').fill('"two words"');
  await details.getByLabel('Environment').fill(`ELSEWHERE=${elsewhere.port}`);
  await details.getByRole('button', { name: 'Save' }).click();
  await expect(details.getByRole('button', { name: 'Save' })).toBeHidden();
  await row.getByRole('button', { name: 'Start Parrot' }).click();
  await dialog.getByRole('button', { name: 'Trust and start' }).click();
  await expect(row).toContainText('Connected');
  await expect(details).toContainText(/\d MB/);

  const terminal = page.getByRole('region', { name: 'Terminal of Parrot' });
  await terminal.locator('.xterm-screen').click();
  await page.keyboard.type('leave\n');
  await expect(terminal).toContainText('heard leave two words [secret]');
  await expect(page.getByText('asks to travel to').last()).toContainText(elsewhere.address);
  await expectAccessible(page);
  await page.getByRole('button', { name: 'Keep it here' }).click();
  await terminal.locator('.xterm-screen').click();
  await page.keyboard.press('Control+C');
  await expect(row).toContainText('Stopped');

  await page.getByRole('radio', { name: 'Logs' }).click();
  await page.getByLabel('Search logs').fill('HEARD');
  await expect(page.getByRole('log', { name: 'Log lines' }).locator('mark')).toHaveText(['heard']);

  await runFromPalette(page, 'Remove the selected agent');
  await dialog.getByRole('button', { name: 'Move to trash' }).click();
  // An open dialog hides the page from queries by role, so until it closes the row only seems to be gone.
  await expect(dialog).toBeHidden();
  await expect(row).toBeHidden();
  expect(existsSync(join(workspace.agents, 'agent_Parrot'))).toBe(false);
  await runFromPalette(page, 'Open the trash');
  await doubleClick(dialog.getByRole('button', { name: 'Restore Parrot' }));
  await expect(dialog).toContainText('The trash is empty');
  await expect(page.getByRole('alert')).toHaveCount(0);
  expect(readFileSync(join(workspace.agents, 'agent_Parrot', 'agent.ts'), 'utf8')).toBe(parrot);
});

test('a dropped repository is offered as a list, and a project is granted the key that it asks for', async ({
  workspace,
  launch,
}) => {
  const asksForKey = 'import os\nif __name__ == "__main__":\n    print("got", os.environ["DESK_API_KEY"])\n';
  for (const file of ['desk/batch.py', 'desk/chat.py', 'other/main.py'])
    workspace.write(`repo/${file}`, asksForKey);
  const { page } = await launch();
  const dialog = page.getByRole('dialog');
  const row = agentRow(page, 'desk');

  await expect(page.getByRole('button', { name: 'Import…' })).toBeVisible();
  const session = await page.context().newCDPSession(page);
  const data = { items: [], files: [join(workspace.root, 'repo')], dragOperationsMask: 1 };
  for (const type of ['dragEnter', 'dragOver', 'drop'] as const)
    await session.send('Input.dispatchDragEvent', { type, x: 640, y: 400, data });
  await dialog.getByRole('checkbox', { name: 'other' }).uncheck();
  await dialog.getByRole('combobox').selectOption('chat.py');
  await dialog.getByLabel('Link it where it lies').check();
  await dialog.getByRole('button', { name: 'Import' }).click();
  await row.getByRole('button', { name: 'Start desk' }).click();
  await dialog.getByRole('button', { name: 'Trust and start' }).click();
  await expect(row).toContainText('chat.py:3');
  await row.getByRole('button', { name: 'Grant DESK_API_KEY' }).click();
  await dialog.getByLabel('Value').fill('canary-value');
  await dialog.getByRole('button', { name: 'Grant and start' }).click();
  await expect(row).toContainText('Exited');
  await expect(page.getByRole('region', { name: 'Terminal of desk' })).toContainText('got [secret]');
});

test('a new agent reloads as it is edited, and shows a bad save where it is', async ({
  workspace,
  launch,
}) => {
  const { page } = await launch();
  const dialog = page.getByRole('dialog');
  const row = agentRow(page, 'Lampe à huile');
  const editor = page.locator('.monaco-editor').first();
  await expectAccessible(page);

  await page.getByRole('button', { name: 'TypeScript agent' }).click();
  await dialog.getByLabel('Name').fill('Lampe à huile');
  await page.keyboard.press('Enter');
  await row.getByRole('button', { name: 'Start' }).click();
  await expect(row).toContainText('Connected');

  await editor.click();
  await page.keyboard.press('Control+Home');
  await page.keyboard.type('=');
  await page.keyboard.press('Control+S');
  await expect(row).toContainText('Crashed');
  await expect(row.getByRole('button', { name: 'agent.ts:1' })).toBeVisible();
  await expect(editor.locator('.squiggly-error').first()).toBeVisible();
  await expectAccessible(page);
  await page.keyboard.press('Backspace');
  await page.keyboard.press('Control+S');
  await expect(row).toContainText('Connected');

  // An edit from elsewhere is never saved over unasked.
  await page.keyboard.type(' ');
  const file = join(workspace.agents, 'agent_Lampe à huile', 'agent.ts');
  workspace.write('agents/agent_Lampe à huile/agent.ts', `// From elsewhere\n${readFileSync(file, 'utf8')}`);
  await page.keyboard.press('Control+S');
  await page.getByRole('button', { name: 'Compare' }).click();
  await expect(page.locator('.monaco-diff-editor')).toContainText('From elsewhere');
  await page.getByRole('button', { name: 'Load that version' }).click();
  await expect(editor).toContainText('From elsewhere');

  await runFromPalette(page, 'Add instances');
  await dialog.getByRole('button', { name: 'Add' }).click();
  await expect(agentRow(page, 'Lampe à huile#2')).toBeVisible();
  await runFromPalette(page, 'New group');
  await dialog.getByLabel('Name').fill('Lamps');
  await dialog.getByRole('button', { name: 'Select all' }).click();
  await expectAccessible(page);
  await dialog.getByRole('button', { name: 'Save' }).click();
  await page.getByRole('button', { name: 'Start group Lamps' }).click();
  await expect(page.getByRole('contentinfo')).toContainText('2 connected');
  await runFromPalette(page, 'Remove the selected agent');
  await expect(dialog).toContainText(
    'This stops Lampe à huile, Lampe à huile#2. The group Lamps cannot start',
  );
  await dialog.getByRole('button', { name: 'Cancel' }).click();
  await page.getByRole('button', { name: 'Stop all' }).click();
  await expect(page.getByRole('contentinfo')).toContainText('0 connected');
});
