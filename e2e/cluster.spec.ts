import { test } from './support/cluster.ts';
import { dnaEditor } from './support/dna.ts';
import { agentRow, expect, expectAccessible, openView, runFromPalette } from './support/index.ts';
import { reachHost } from './support/launch.ts';

test('the app joins a cluster, sends an agent to another host, and works there through an outage', async ({
  workspace,
  nats,
  launch,
}) => {
  workspace.add('Door', 'Echo');
  const [{ page, electron, api }, lab] = await Promise.all([launch(), nats.serve('lab')]);
  const dialog = page.getByRole('dialog');
  const card = page.getByRole('list', { name: 'Hosts' }).getByRole('listitem', { name: 'lab', exact: true });

  await runFromPalette(page, 'Join a cluster');
  await dialog.getByLabel('NATS server').fill(nats.address);
  await dialog.getByLabel("This host's name").fill('my desk');
  await expect(dialog).toContainText('up to 32 letters');
  await dialog.getByLabel("This host's name").fill('desk');
  await dialog.getByRole('button', { name: 'Join' }).click();

  await card.getByRole('button', { name: 'Enter its token' }).click();
  await dialog.getByRole('textbox').fill('x'.repeat(43));
  await page.keyboard.press('Enter');
  await expect(dialog.getByRole('alert')).toContainText('lab refused the token');
  await expectAccessible(page);
  await dialog.getByRole('textbox').fill(lab.token);
  await page.keyboard.press('Enter');
  await expect(card).toContainText('No agents yet');

  await electron.evaluate(({ Menu }) => Menu.getApplicationMenu()?.getMenuItemById('cluster.send')?.click());
  await dialog.getByRole('button', { name: 'Send' }).click();
  await expect(card.getByRole('listitem', { name: 'Door' })).toContainText('Connected');
  await expectAccessible(page);

  await card.getByRole('button', { name: 'Flow of Door on lab' }).click();
  await expect(page.getByRole('contentinfo')).toContainText('On lab');
  await expect(page.getByRole('main').getByText('closed', { exact: true }).first()).toBeVisible();
  await expect(agentRow(page, 'Door')).toContainText('Connected');
  await expect(agentRow(page, 'Echo')).toHaveCount(0);
  await runFromPalette(page, 'Search logs');
  await expect(page.getByText(/Connected to/).first()).toBeVisible();

  const dna = await dnaEditor(page);
  await dna.view.getByRole('checkbox', { name: 'Door' }).check();
  await dna.view.getByRole('button', { name: 'Edit Door' }).click();
  await dna.settled();

  await nats.kill();
  const banner = page.getByRole('alert').filter({ hasText: 'out of date' });
  await expect(banner).toBeVisible();
  await dna.view.getByLabel('Name of the merge').fill('Porch');
  await expect(dna.view).toContainText('Draft not kept');
  const there = await reachHost(lab.workspace);
  await there.api.loom.cast({ spec: { gates: [], wards: { maxTurns: 2 } }, intent: 'Asked in the outage' });
  await nats.start();
  await expect(banner).toBeHidden();
  await dna.settled();
  expect(await there.api.dna.drafts()).toMatchObject([{ plan: { name: 'Porch' } }]);
  await expect(await openView(page, 'Loom')).toContainText('Asked in the outage');

  await page.getByRole('button', { name: 'Stop Door' }).click();
  await expect(agentRow(page, 'Door')).toContainText('Stopped');
  expect((await there.api.agents.get({ name: 'Door' })).status.type).toBe('stopped');
  there.close();

  await runFromPalette(page, 'Back to this host');
  await expect(agentRow(page, 'Echo')).toBeVisible();
  await runFromPalette(page, 'Leave the cluster');
  await dialog.getByRole('button', { name: 'Leave' }).click();
  await expect(await openView(page, 'Cluster')).toContainText('Run agents on several machines');
  expect((await api.cluster.status()).link).toBeUndefined();
  await expectAccessible(page);
});
