import { sortTicket, ticketDesk } from '../src/evaluation/evolve/test-support/ticket-desk.ts';
import { dnaEditor } from './support/dna.ts';
import { agentRow, conclave, expect, expectAccessible, test } from './support/index.ts';

test('a Python and a TypeScript parent are evolved into a child that beats both, which is saved and launched', async ({
  workspace,
  launch,
  mockModel,
}) => {
  for (const [path, text] of Object.entries(ticketDesk)) workspace.write(path, text);

  const { page, api } = await launch();
  const model = await mockModel(sortTicket, api);
  const dna = await dnaEditor(page);
  const { dialog } = dna;
  await dna.merge('Billing', 'Shipping');

  await dna.view.getByRole('button', { name: 'Evolve' }).click();
  await expect(dialog.getByRole('status').first()).toContainText(/really run.*page_courier/);
  // Each child is a process to start, so only the two paragraphs that matter vary.
  for (const name of [/^Model/, /^Tool/, /You sort/, /Use page_courier/])
    await dialog.getByRole('checkbox', { name }).uncheck();
  await dialog.getByLabel('Most case runs').fill('90');
  // This seed holds out six cases that each parent fails, which is the fewest that can show a gain.
  await dialog.getByLabel('Seed').fill('3');
  await expect(dialog.getByRole('region', { name: 'Estimate' })).toContainText(/90 case runs.*holds out 12/);
  expect(model.requests).toEqual([]);
  await dialog.getByRole('button', { name: 'Evolve' }).click();

  const view = page.getByRole('main').getByRole('region', { name: 'Evolution', exact: true });
  await expect(
    view.getByRole('region', { name: 'Family tree' }).getByRole('button', { name: /^Child 1 / }),
  ).toBeVisible({ timeout: 60_000 });
  await view.getByRole('button', { name: 'Pause' }).click();
  await view.getByRole('button', { name: 'Resume' }).click();
  await expect(view.getByRole('status').first()).toContainText(
    /is better than its parents. On 12 held-out cases it scored 100%/,
    { timeout: 120_000 },
  );
  expect(model.requests.length).toBeLessThanOrEqual(90);
  await expect(view.getByRole('row', { name: /about a refund/ })).toContainText('+');
  await expectAccessible(page);

  await view.getByRole('button', { name: 'Open the best child' }).click();
  await dna.settled();
  await dna.save('Desk');
  await dialog.getByRole('button', { name: 'Launch' }).click();
  await expect(agentRow(page, 'Desk')).toContainText('Connected');
  const answers = await Promise.all(
    ['I want a refund', 'My parcel is late'].map((ticket) => conclave(workspace, 'ask', 'Desk', ticket)),
  );
  expect(answers.map(({ stdout }) => stdout.trim())).toEqual(['billing', 'shipping']);
});
