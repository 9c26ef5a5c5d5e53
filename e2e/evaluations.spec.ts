import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { placeExampleEvaluation } from '../src/workspace/example-evaluation.ts';
import { dnaEditor } from './support/dna.ts';
import { expect, expectAccessible, openView, test } from './support/index.ts';

test("a prompt edit fixes cases of the demo's evaluation, and the comparison names them", async ({
  workspace,
  launch,
}) => {
  workspace.add('Triage');
  placeExampleEvaluation(workspace, 'Triage');
  const { page } = await launch();
  const view = await openView(page, 'Evaluations');
  const dialog = page.getByRole('dialog');
  const details = page.getByRole('complementary', { name: 'Details' });
  const matrix = view.getByRole('table', { name: 'Results' });

  const failure = matrix.getByRole('row', { name: 'My discount code' }).getByRole('button');

  await test.step('a run outlasts a reload of the window', async () => {
    await view.getByRole('button', { name: 'Run 24 cases…' }).click();
    await dialog.getByRole('button', { name: 'Run', exact: true }).click();
    await expect(dialog).toHaveCount(0);
    await page.reload();
    await expect(view.getByRole('region', { name: 'Score', exact: true })).toContainText(
      /Under 90%62\.5%.*15 passed · 9 failed/,
    );
  });

  await test.step('in a short window, the drawer gives way to the table', async () => {
    const drawer = page.getByRole('button', { name: 'Toggle output' });
    const [width, height] = await page.evaluate(() => [innerWidth, innerHeight]);
    await drawer.click();
    await page.setViewportSize({ width, height: 720 });
    await expect(drawer).toHaveAttribute('aria-pressed', 'false');
    await page.setViewportSize({ width, height });
    await expect(drawer).toHaveAttribute('aria-pressed', 'true');
    await drawer.click();
  });

  await test.step('a failure opens with its reason, trail and thread, and forks from there', async () => {
    await failure.click();
    await expect(details).toContainText('Expected "billing", and got "other".');
    await expect(details.getByRole('region', { name: 'Trail in Triage' })).toContainText('scripted model');
    await expectAccessible(page);
    await details.getByRole('button', { name: 'Fork from here' }).click();
    await expect(dialog.getByRole('textbox', { name: 'System prompt' })).toHaveValue(
      /You sort the support tickets/,
    );
    await dialog.getByRole('button', { name: 'Cancel' }).click();
  });

  await test.step('its thread is added as a case in two clicks, unless it is one already', async () => {
    await page
      .getByRole('region', { name: 'Transcript' })
      .getByRole('button', { name: 'Add as a case' })
      .click();
    await dialog.getByLabel('Expected answer').fill('billing');
    await dialog.getByRole('button', { name: 'Add', exact: true }).click();
    await expect(dialog).toContainText('That is case 5 of triage already.');
    await dialog.getByLabel('Input').fill('Is there a discount, for students?');
    await dialog.getByRole('button', { name: 'Add', exact: true }).click();
    await expect(dialog).toHaveCount(0);
    expect(readFileSync(join(workspace.root, 'evals', 'triage.csv'), 'utf8')).toContain(
      '"Is there a discount, for students?",billing\n',
    );
  });

  await test.step('the edited draft is scored beside its parent', async () => {
    await openView(page, 'Evaluations');
    await failure.click();
    await details.getByRole('button', { name: 'Edit its prompt' }).click();
    const dna = await dnaEditor(page);
    await dna.gene.getByRole('textbox').press('Control+End');
    await page.keyboard.insertText(' Discounts and gift cards are billing. Returns are shipping.');
    await dna.settled();
    await dna.view.getByRole('button', { name: 'Evaluate' }).click();
    await dialog.getByRole('button', { name: 'Run', exact: true }).click();

    await expect(view.getByRole('region', { name: 'Comparison' })).toContainText(
      'Better. The score went from 60% to 88%: 7 fixed, 0 broken, 18 unchanged.',
    );
    await expect(details.getByText('Run 1 · Triage')).toHaveCount(0);
    await view.getByRole('radio', { name: 'Fixed 7' }).click();
    await expect(matrix.getByRole('rowheader')).toHaveText([
      /discount code/,
      /newsletter/,
      /two gift cards/,
      /balance of zero/,
      /too tall/,
      /label for my return/,
      /students/,
    ]);
  });
});
