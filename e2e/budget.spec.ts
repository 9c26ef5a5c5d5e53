import { engineAgent } from '../src/main/host/budget/test-support/agents.ts';
import { agentRow, expect, expectAccessible, runFromPalette, test } from './support/index.ts';

test('a cap typed in Settings refuses calls, one click raises it, and the loop can be paused', async ({
  workspace,
  launch,
  mockModel,
}) => {
  for (const name of ['Ann', 'Bob'])
    workspace.write(`agents/agent_${name}/agent.ts`, engineAgent['agent.ts']);
  const { page, api } = await launch();
  await mockModel(() => ({ text: 'And you?' }), api);
  const started = api.agents.start({ names: ['Ann', 'Bob'], wait: true });

  await runFromPalette(page, 'Budgets and daily caps');
  const settings = page.getByRole('dialog', { name: 'Settings' });
  const cap = settings.getByLabel('Ann: dollars a day');
  await cap.fill('five');
  await cap.press('Enter');
  await expect(settings).toContainText('"five" is not an amount.');
  await cap.fill('$0,02');
  await settings.getByLabel('Warn at').fill('0.03');
  await settings.getByLabel('Warn of a loop').fill('8');
  await settings.getByRole('button', { name: 'Apply' }).click();
  await expect(cap).toHaveValue('0.02');
  await page.keyboard.press('Escape');

  await started;
  await api.messages.send({ text: '"Hello"' });
  const row = agentRow(page, 'Ann');
  await expect(row).toContainText('Ann has spent $0.02 today, and its daily cap is $0.02.');
  await expect(page.getByText(/Ann and Bob have answered each other \d+ times in a row/)).toBeVisible();
  await expect(page.getByText('It has no daily cap.')).toBeVisible();
  await expectAccessible(page);
  await page.getByRole('button', { name: 'Pause the loop' }).click();
  await expect(page.getByRole('button', { name: 'Continue all' })).toBeVisible();
  await expect(page.getByText(/have answered each other/)).toHaveCount(0);
  await row.getByRole('button', { name: 'Raise to $0.04' }).dblclick();
  await expect(row).not.toContainText('refused');
  expect((await api.budget.status()).agents[0]).toMatchObject({ agent: 'Ann', cap: { dollars: 0.04 } });
});
