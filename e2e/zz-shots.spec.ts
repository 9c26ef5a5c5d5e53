import { dnaEditor } from './support/dna.ts';
import { emulateTheme, expect, test } from './support/index.ts';
import { addLlmAgents } from './support/llm-agents.ts';

test('picture', async ({ workspace, launch }) => {
  workspace.add('Door');
  addLlmAgents(workspace);
  const { page, api } = await launch();
  await api.loom.providers.save({
    name: 'openai',
    settings: { preset: 'openai', model: 'gpt-4o', baseUrl: 'http://127.0.0.1:9/v1' },
    apiKey: 'made-up-key-123',
  });
  await emulateTheme(page, 'light');
  const dna = await dnaEditor(page);
  await page.waitForTimeout(500);
  await page.screenshot({ path: '/tmp/editor/start.png' });
  await dna.merge('Support', 'Orders');
  const support = dna.result.getByRole('article', { name: 'support' });
  await support.getByRole('button', { name: 'Add a tool to support' }).press('Enter');
  await page.getByRole('menuitem', { name: /look_up_order/ }).press('Enter');
  await support
    .getByRole('button', { name: /^Prompt/ })
    .first()
    .click();
  await dna.gene.getByRole('textbox').press('Control+End');
  await page.keyboard.type(' Call look_up_order when a customer names an order.');
  await dna.settled();
  await page.mouse.move(0, 0);
  await page.evaluate(() => (document.activeElement as HTMLElement).blur());
  await page.waitForTimeout(1500);
  await page.screenshot({ path: '/tmp/editor/dna.png' });
  await support.getByRole('button', { name: 'Leave out opening_hours' }).click();
  await support.getByRole('button', { name: /maxTurns/ }).click();
  await dna.gene.getByLabel('maxTurns', { exact: true }).fill('40');
  await page.keyboard.press('Enter');
  await page.waitForTimeout(2000);
  await page.screenshot({ path: '/tmp/editor/i.png' });
  await support.getByRole('button', { name: /^Model/ }).click();
  await dna.gene.getByRole('button', { name: /^gpt-4o-mini \$/ }).click();
  await expect(support).toContainText('gpt-4o-mini $0.15');
  await page.evaluate(() => (document.activeElement as HTMLElement).blur());
  await page.keyboard.press('Control+Z');
  await expect(support).toContainText('gpt-4o $2.50');
  await support.getByRole('button', { name: 'look_up_order', exact: true }).click();
  await page.waitForTimeout(1000);
  await page.screenshot({ path: '/tmp/editor/j.png' });
  await support
    .getByRole('button', { name: /^Prompt/ })
    .first()
    .click();
  await dna.gene.getByRole('radio', { name: 'Diff with parent' }).click();
  await expect(dna.gene.locator('ins')).toContainText('Call look_up_order');
});
