import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { chromium } from '@playwright/test';
import { findChromium } from '../src/engine/mediums/chromium.ts';
import { range, rawPeer } from '../src/relay/test-support/raw-peer.ts';
import { agentRow, conclave, doubleClick, expect, openView, runFromPalette, test } from './support/index.ts';

const slowAgent = `import { setTimeout as sleep } from 'node:timers/promises';
import { createAgent } from 'conclave';
const agent = createAgent({ name: 'Slow' });
agent.receive('any', async ({ content }) => {
  await sleep(1000);
  for (let line = 1; line <= 40; line++) console.log('pondered', content, line);
});
await sleep(1000);
await agent.run();
`;

test('no edit is lost, whether to another window, another editor or a stray click', async ({
  workspace,
  launch,
}) => {
  workspace.add('Door', 'Echo');
  const { page, api } = await launch();
  await using browser = await chromium.launch({ executablePath: findChromium() });
  const other = await browser.newPage({ viewport: { width: 1280, height: 720 } });
  await other.goto((await conclave(workspace, 'url')).stdout.trim());
  const [details, otherDetails] = [page, other].map((each) =>
    each.getByRole('complementary', { name: 'Details' }),
  );
  const dialog = page.getByRole('dialog');
  const config = () => api.agents.config.get({ name: 'Door' });
  const folder = join(workspace.agents, 'agent_Door');

  await test.step('the Launch form keeps its text, and takes in a variable added to the file', async () => {
    await agentRow(page, 'Door').getByText('Door').click();
    await details.getByLabel('Environment').fill("MINE='a b' # a note");
    await agentRow(page, 'Echo').getByText('Echo').click();
    await expect(details.getByLabel('Environment')).toHaveValue('');
    await page.reload();
    await agentRow(page, 'Door').getByText('Door').click();
    await expect(details.getByLabel('Environment')).toHaveValue("MINE='a b' # a note");
    workspace.write('agents/agent_Door/agent.json', '{"env": {"THEIRS": "1"}}');
    await details.getByRole('button', { name: 'Save' }).click();
    await expect(details.getByLabel('Environment')).toHaveValue('THEIRS=1\nMINE=a b');
    expect((await config()).env).toEqual({ THEIRS: '1', MINE: 'a b' });
  });

  await test.step('a field edited in two windows is not saved over unasked', async () => {
    await details.getByLabel('Arguments').fill('--first');
    await agentRow(other, 'Door').getByText('Door').click();
    await otherDetails.getByLabel('Arguments').fill('--second');
    await otherDetails.getByRole('button', { name: 'Save' }).click();
    await expect(details).toContainText('has changed elsewhere');
    await expect(details.getByRole('button', { name: 'Save' })).toBeDisabled();
    await details.getByRole('button', { name: 'Keep mine' }).click();
    await details.getByRole('button', { name: 'Save' }).click();
    await expect(otherDetails.getByLabel('Arguments')).toHaveValue('--first');
  });

  await test.step('nor is one that changed in the file a moment before the save', async () => {
    await details.getByLabel('Arguments').fill('--mine');
    workspace.write('agents/agent_Door/agent.json', '{"args": ["--theirs"]}');
    // The button is already disabled if the form has noticed by itself.
    await details.getByRole('button', { name: 'Save' }).click({ force: true });
    await details.getByRole('button', { name: 'Load that version' }).click();
    await expect(details.getByLabel('Arguments')).toHaveValue('--theirs');
    expect((await config()).args).toEqual(['--theirs']);
    await page.reload();
  });

  await test.step('Discard can be undone, and unsaved text follows a renamed file', async () => {
    const files = await openView(page, 'Files');
    await files.getByRole('button', { name: 'New file' }).click();
    await dialog.getByLabel('Path').fill('lib/');
    await dialog.getByRole('button', { name: 'Create' }).click();
    await expect(dialog).toBeHidden();
    await files.getByRole('button', { name: 'New file in it' }).click();
    await dialog.getByLabel('Path').fill('lib/a.txt');
    await dialog.getByRole('button', { name: 'Create' }).click();
    await files.locator('.monaco-editor').first().click();
    await page.keyboard.type('42');
    await files.getByRole('button', { name: 'Discard' }).click();
    await page.getByRole('button', { name: 'Undo' }).click();
    await files.getByRole('button', { name: 'Rename' }).click();
    await dialog.getByLabel('New path').fill('lib/b.txt');
    await dialog.getByRole('button', { name: 'Rename' }).click();
    await expect(files).toContainText(/lib\/b\.txt\s*Unsaved/);
    await page.keyboard.press('Control+S');
    await expect.poll(() => readFileSync(join(folder, 'lib/b.txt'), 'utf8')).toBe('42');
    await files.getByRole('button', { name: 'Delete' }).click();
    await dialog.getByRole('button', { name: 'Delete' }).click();
    await expect.poll(() => readdirSync(join(folder, 'lib'))).toEqual([]);
  });

  await test.step('Escape keeps what was typed in a dialog, and Cancel drops it', async () => {
    await runFromPalette(page, 'New agent');
    await dialog.getByLabel('Name').fill('Half');
    await page.keyboard.press('Escape');
    await runFromPalette(page, 'New agent');
    await expect(dialog.getByLabel('Name')).toHaveValue('Half');
    await dialog.getByRole('button', { name: 'Cancel' }).click();
    await runFromPalette(page, 'New agent');
    await expect(dialog.getByLabel('Name')).toHaveValue('');
    await page.keyboard.press('Escape');
  });

  await test.step('Edit and resend sets a half-written message aside', async () => {
    await api.messages.send({ text: '"earlier"' });
    const messages = await openView(page, 'Messages');
    const composer = messages.getByRole('textbox', { name: 'Message' });
    await composer.fill('{"half');
    await messages.getByRole('row', { name: /earlier/ }).click();
    await runFromPalette(page, 'Edit and resend');
    await expect(composer).toHaveValue('"earlier"');
    await messages.getByRole('button', { name: 'Send', exact: true }).click();
    await expect(composer).toHaveValue('{"half');
  });
});

test('a double click does one thing, and Cancel cancels', async ({ workspace, launch, mockModel }) => {
  workspace.write('agents/agent_Slow/agent.ts', slowAgent);
  const { page, api } = await launch();
  const dialog = page.getByRole('dialog');
  const row = agentRow(page, 'Slow');

  await test.step('a slow agent is started once, its log is followed, and a key in its terminal stops it', async () => {
    await doubleClick(row.getByRole('button', { name: 'Start Slow' }), () =>
      row.getByRole('button', { name: 'Stop Slow' }).waitFor(),
    );
    await expect(row).toContainText('Connected');
    await page.getByRole('radio', { name: 'Logs' }).click();
    const log = page.getByRole('log', { name: 'Log lines' });
    const follow = page.getByRole('button', { name: 'Follow new lines' });
    await api.messages.send({ text: '"first"' });
    await expect(log.getByText('pondered first 40')).toBeInViewport();
    await log.hover();
    await page.mouse.wheel(0, -300);
    await expect(follow).toHaveAttribute('aria-pressed', 'false');
    await api.messages.send({ text: '"second"' });
    await follow.click();
    await expect(log.getByText('pondered second 40')).toBeInViewport();

    await page.getByRole('radio', { name: 'Terminal' }).click();
    await page.locator('.xterm-screen').click();
    await page.keyboard.press('Control+Shift+X');
    await expect(row).toContainText('Stopped');
  });

  await test.step('of two patches in one reply, only the one that was shown is applied', async () => {
    const patch = (path) => ['apply_patch', { edits: [{ path, new_text: `text of ${path}` }] }];
    await mockModel(
      ({ messages }) =>
        messages.at(-1).content === 'Edit'
          ? { calls: [patch('one.txt'), patch('two.txt')] }
          : { text: 'Done' },
      api,
    );
    await runFromPalette(page, 'Try a prompt');
    await dialog.getByLabel('Input').fill('Edit');
    await dialog.getByRole('checkbox', { name: /^apply_patch/ }).check();
    await dialog.getByRole('textbox', { name: 'Folder' }).fill(join(workspace.root, 'nowhere'));
    await dialog.getByRole('button', { name: 'Run', exact: true }).click();
    await expect(dialog.getByRole('alert')).toBeInViewport({ ratio: 1 });
    await dialog.getByRole('button', { name: 'Save as an agent' }).click();
    await page.keyboard.down('Escape');
    await expect(page.getByRole('dialog', { name: 'Save as an agent' })).toBeHidden();
    // The key is still down, so this press is a repeat.
    await page.keyboard.press('Escape');
    await dialog.getByRole('button', { name: 'Save as an agent' }).click();
    await doubleClick(
      page.getByRole('dialog', { name: 'Save as an agent' }).getByRole('button', { name: 'Cancel' }),
    );
    await dialog.getByRole('textbox', { name: 'Folder' }).fill(workspace.root);
    await dialog.getByRole('button', { name: 'Run', exact: true }).click();

    const question = page.getByRole('dialog', { name: 'Allow apply_patch?' });
    await expect(question).toContainText('text of one.txt');
    await doubleClick(question.getByRole('button', { name: 'Allow' }), () =>
      expect(question).toContainText('text of two.txt'),
    );
    await question.getByRole('button', { name: 'Deny' }).click();
    const loom = await openView(page, 'Loom');
    await expect(loom.getByRole('article', { name: 'Turn 2' })).toContainText('Done');
    expect(['one.txt', 'two.txt'].map((file) => existsSync(join(workspace.root, file)))).toEqual([
      true,
      false,
    ]);

    await loom.getByLabel('Next input').fill('And then');
    await loom.getByRole('treeitem').first().click();
    await expect(loom.getByLabel('Next input')).toBeHidden();
    await loom.getByRole('treeitem').last().click();
    await expect(loom.getByLabel('Next input')).toHaveValue('And then');
  });

  const peer = await rawPeer((await api.messages.relay.status()).state.address);

  await test.step('one held message is dropped, and not the one that takes its place', async () => {
    await api.messages.rules.set({
      rules: [{ id: 'r', enabled: true, filter: '', action: { type: 'hold' } }],
    });
    peer.send({ n: 1 }, { n: 2 }, { n: 3 });
    await runFromPalette(page, 'Show relay rules');
    const held = page.getByRole('region', { name: 'Held messages' }).getByRole('listitem');
    await expect(held).toHaveCount(3);
    await doubleClick(held.first().getByRole('button', { name: 'Drop' }), () => expect(held).toHaveCount(2));
    await held.last().getByRole('button', { name: 'Release' }).click();
    await expect(held).toHaveText([/"n":2/]);
    await api.messages.rules.set({ rules: [] });
  });

  await test.step("in a burst the log ends at the playhead, and the timeline's flag goes with it", async () => {
    const messages = await openView(page, 'Messages');
    const last = messages.locator('tbody').getByRole('row').last();
    peer.send(...range(20).map((n) => ({ kind: `burst${n}` })));
    await expect(last).toContainText('burst19');
    await page.getByRole('button', { name: 'Timeline', exact: true }).click();
    for (const _ of range(2)) await page.getByRole('button', { name: 'One message earlier' }).click();
    await expect(last).toContainText('burst17');
    const flag = page.getByRole('button', { name: 'Start the scenario here' });
    await flag.click();
    await expect(flag).toHaveAttribute('aria-pressed', 'true');
    await page.getByRole('button', { name: 'Close the timeline' }).click();
    await page.getByRole('button', { name: 'Timeline', exact: true }).click();
    await expect(flag).toHaveAttribute('aria-pressed', 'false');
  });

  await test.step('a cancelled import hangs up, and leaves the next dialog open', async () => {
    await using silent = createServer().listen(0, '127.0.0.1');
    await once(silent, 'listening');
    const asked = once(silent, 'request');
    await runFromPalette(page, 'Import agents');
    await dialog.getByLabel('Folder or git URL').fill(`http://127.0.0.1:${silent.address().port}/slow.git`);
    await dialog.getByRole('button', { name: 'Import' }).click();
    const [{ socket }] = await asked;
    await dialog.getByRole('button', { name: 'Cancel' }).click();
    await runFromPalette(page, 'New agent');
    try {
      await expect.poll(() => socket.destroyed).toBe(true);
    } finally {
      silent.closeAllConnections();
    }
    await expect
      .poll(() => readdirSync(workspace.data).filter((name) => name.startsWith('staging')))
      .toEqual([]);
    await expect(dialog.getByLabel('Name')).toBeVisible();
    await expect(page.getByRole('region', { name: 'Notifications' })).toBeEmpty();
  });
});
