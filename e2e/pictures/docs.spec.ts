// Takes the pictures in docs/images, from the real window.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from '@playwright/test';
import { packageRoot } from '../../src/base/node/paths.ts';
import { sortTicket, ticketDesk } from '../../src/evaluation/evolve/test-support/ticket-desk.ts';
import { placeExampleEvaluation } from '../../src/workspace/example-evaluation.ts';
import { dnaEditor } from '../support/dna.ts';
import { emulateTheme, expect, openView, test } from '../support/index.ts';
import { addLlmAgents } from '../support/llm-agents.ts';

async function takePicture(page: Page, name: string) {
  await page.mouse.move(0, 0);
  await page.evaluate(() => (document.activeElement as HTMLElement).blur());
  await expect(page.getByRole('img', { name: 'Loading' })).toHaveCount(0);
  await page.waitForTimeout(1000);
  await page.screenshot({ path: join(packageRoot, 'docs', 'images', `${name}.png`) });
}

test('the pictures', async ({ workspace, launch, mockModel }) => {
  workspace.add('Buyer', 'Door', 'Greeter', 'Oracle', 'Seller', 'Turnstile');
  const { page, api } = await launch();

  const take = (name: string) => takePicture(page, name);

  await api.agents.start({
    names: ['Seller', 'Buyer', 'Door', 'Turnstile', 'Oracle'],
    wait: true,
  });
  for (const payload of [{ op: 'ask', text: 'What is 6 times 7?' }, { op: 'coin', value: 2 }, { op: 'buy' }])
    await api.messages.send({ text: JSON.stringify(payload) });

  await emulateTheme(page, 'dark');
  const log = await openView(page, 'Messages');
  await expect(log).toContainText('receipt');
  await log.getByRole('row').filter({ hasText: 'bid price' }).first().click();
  await log.getByRole('radio', { name: 'Sequence' }).click();
  await take('messages');

  const flow = await openView(page, 'Flow');
  await flow.getByLabel('Agent', { exact: true }).selectOption('Seller');
  await openView(page, 'Messages');
  await log.getByRole('radio', { name: 'List' }).click();
  await log.getByRole('row').filter({ hasText: 'bid price' }).first().click();
  await openView(page, 'Flow');
  await expect(flow.locator('.canvas')).toHaveAttribute('data-fitted', 'true');
  await page.keyboard.press('f');
  await take('flow');

  await emulateTheme(page, 'light');
  await page.keyboard.press('Escape');
  // With no provider, the editor would warn that the result cannot reach its model.
  await mockModel(sortTicket, api);
  const dna = await dnaEditor(page);
  addLlmAgents(workspace);
  await dna.merge('Support', 'Orders');
  const support = dna.result.getByRole('article', { name: 'support' });
  await dna.parents.getByRole('listitem', { name: 'look_up_order' }).dragTo(support);
  await support
    .getByRole('button', { name: /^Prompt/ })
    .first()
    .click();
  await dna.gene.getByRole('textbox').press('Control+End');
  await page.keyboard.type(' Call look_up_order when a customer names an order.');
  await dna.settled();
  await take('dna');
});

test('the picture of an evaluation', async ({ workspace, launch }) => {
  workspace.add('Billing', 'Desk', 'Triage');
  placeExampleEvaluation(workspace, 'Triage');
  const { page, api } = await launch();
  await emulateTheme(page, 'light');
  const view = await openView(page, 'Evaluations');
  const source = join(workspace.agents, 'agent_Triage', 'agent.py');
  const original = readFileSync(source, 'utf8');
  const edits = [
    '',
    'Bulbs are technical.',
    'Discounts and gift cards are billing. Returns and addresses are shipping. Bulbs are technical.',
  ];
  for (const edit of edits) {
    writeFileSync(source, original.replace('in one word.', `in one word. ${edit}`));
    const [id] = await api.evaluations.runs.start({ name: 'triage' });
    await expect(view.getByRole('region', { name: 'Score', exact: true })).toContainText(
      new RegExp(`Run ${id}.*likely`),
    );
  }
  await view.getByRole('row', { name: 'My discount code' }).getByRole('button').nth(1).click();
  await takePicture(page, 'evaluations');
});

test('the team, and a fork of its thread', async ({ launch }) => {
  const { page } = await launch();
  await emulateTheme(page, 'light');
  await page.getByRole('main').getByRole('button', { name: 'Run the demo' }).click();
  await expect(page.getByRole('contentinfo')).toContainText('7 connected');
  const tour = page.getByRole('navigation', { name: 'Demo' });
  await tour.getByRole('button', { name: 'Ask for a refund' }).click();
  await expect(page.getByRole('region', { name: 'Allow refund?' })).toBeVisible();
  await takePicture(page, 'team');

  await page.getByRole('button', { name: 'Allow', exact: true }).click();
  await expect(page.getByText('$59 is on its way')).toBeVisible();
  await page.getByRole('button', { name: 'Toggle chat' }).click();
  await tour.getByRole('button').last().click();
  const loom = await openView(page, 'Loom');
  await loom.getByRole('option', { name: /1042.*Billing/ }).click();
  await loom.getByRole('article', { name: 'Turn 1' }).getByRole('button', { name: 'Fork from here' }).click();
  const dialog = page.getByRole('dialog');
  await dialog.getByText("Change a tool's result").click();
  await dialog
    .getByLabel('Result of find_order')
    .fill('{"item": "Arc desk lamp", "price": 59, "charges": [59]}');
  await dialog.getByRole('button', { name: 'Fork', exact: true }).click();
  await expect(loom).toContainText('no more than that was charged');
  await takePicture(page, 'loom');
});

test('the picture of an evolution', async ({ workspace, launch, mockModel }) => {
  test.setTimeout(400_000);
  for (const [path, text] of Object.entries(ticketDesk)) workspace.write(path, text);

  const { page, api } = await launch();
  await mockModel(sortTicket, api);
  await emulateTheme(page, 'light');
  const dna = await dnaEditor(page);
  await dna.merge('Billing', 'Shipping');
  await dna.view.getByRole('button', { name: 'Evolve' }).click();
  await dna.dialog.getByLabel('Most case runs').fill('160');
  await dna.dialog.getByRole('button', { name: 'Evolve' }).click();
  await expect(page.getByRole('button', { name: 'Open the best child' })).toBeVisible({ timeout: 300_000 });
  await takePicture(page, 'evolve');
});
