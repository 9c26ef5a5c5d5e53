import type { Page } from '@playwright/test';
import { readProcessTable } from '../../src/launch/executor/process-table.ts';
import { dnaEditor } from './dna.ts';
import { agentRow, expect, openView, startFromRow, test } from './index.ts';
import type { ScratchWorkspace } from './workspace.ts';

type Open = () => Promise<{ page: Page; pid?: number; close(): Promise<void> }>;

const COIN = '{"op":"coin","value":2}';

/** The product's main job, done with clicks and keys alone. */
export async function mainJourney(workspace: ScratchWorkspace, open: Open) {
  workspace.add('Door', 'Turnstile', 'Oracle');
  const app = await open();
  const { page } = app;

  async function send(text: string) {
    const view = await openView(page, 'Messages');
    await view.getByRole('textbox', { name: 'Message', exact: true }).fill(text);
    await page.keyboard.press('Control+Enter');
  }

  await test.step('one click starts a TypeScript agent, and another an unchanged Python one', async () => {
    await startFromRow(page, 'Door');
    await startFromRow(page, 'Turnstile');
    await expect(page.getByRole('region', { name: 'Terminal of Turnstile' })).toContainText(/connected/i);
  });

  await test.step('a typed message reaches both, and moves the graph', async () => {
    const flow = await openView(page, 'Flow');
    await flow.getByLabel('Agent', { exact: true }).selectOption('Turnstile');
    const occupied = flow.locator('.flow-node[data-occupied=true]');
    await expect(occupied).toHaveAttribute('data-state', 'locked');
    await send(COIN);
    await expect(logRow(page, 'Door')).toContainText('Come in.');
    await expect(logRow(page, 'Turnstile')).toContainText(/moved.*unlocked/);
    await openView(page, 'Flow');
    await expect(occupied).toHaveAttribute('data-state', 'unlocked');
  });

  await test.step('a third agent answers through a scripted model and a tool', async () => {
    await startFromRow(page, 'Oracle');
    await send('{"op":"ask","text":"What is 12 times 12?"}');
    await expect(logRow(page, 'Oracle')).toContainText('gives 144');
    await expectThread(page);
  });

  await test.step('the two are merged with one gene edited, and the child answers as both', async () => {
    const dna = await dnaEditor(page);
    await dna.merge('Door', 'Turnstile');
    await dna.pick('Door/welcome');
    await dna.retype('Come', 'Step');
    await dna.save('Gate');
    await dna.dialog.getByRole('button', { name: 'Launch' }).click();
    await expect(agentRow(page, 'Gate')).toContainText('Connected');
    await send(COIN);
    await expect(logRow(page, 'Gate').filter({ hasText: 'Step in.' })).toBeVisible();
    await expect(logRow(page, 'Gate').filter({ hasText: 'unlocked' })).toBeVisible();
  });

  await test.step('quitting leaves no process behind', async () => {
    const family = await familyOf(app.pid);
    // The app, four agents and two Pythons, at the least.
    expect(family.length).toBeGreaterThanOrEqual(7);
    await app.close();
    await expect
      .poll(async () => (await readProcessTable()).filter(({ pid }) => family.includes(pid)))
      .toEqual([]);
  });

  await test.step('on reopening, the messages and the thread are there', async () => {
    const reopened = (await open()).page;
    await openView(reopened, 'Messages');
    await expect(logRow(reopened, 'Door')).toContainText('Come in.');
    await expect(logRow(reopened, 'Gate')).toHaveCount(2);
    await expectThread(reopened);
    await expect(agentRow(reopened, 'Oracle')).toContainText('Stopped');
  });
}

function logRow(page: Page, sender: string) {
  const name = page.locator('.agent-name', { hasText: sender });
  return page
    .getByRole('region', { name: 'Messages' })
    .locator('tbody')
    .getByRole('row')
    .filter({ has: name });
}

async function expectThread(page: Page) {
  const loom = await openView(page, 'Loom');
  await expect(loom.getByRole('treeitem', { name: /Turn \d/ })).toHaveCount(2);
  await expect(loom).toContainText(/What is 12 times 12\?.*calculate.*gives 144/s);
  await expect(loom.getByText(/^scripted/i).first()).toBeVisible();
}

/** A process and all its descendants. */
async function familyOf(root: number | undefined) {
  const table = await readProcessTable();
  const family = [root];
  for (const member of family)
    family.push(...table.filter(({ parent }) => parent === member).map(({ pid }) => pid));
  return family;
}
