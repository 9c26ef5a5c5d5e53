import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { conclave, expect, expectAccessible, openView, runFromPalette, test } from './support/index.ts';

test('one negotiation, through breakpoint, trail, an edit at the relay, the scrubber and replay', async ({
  workspace,
  launch,
}) => {
  workspace.add('Buyer', 'Seller');
  const { page, api } = await launch();
  const details = page.getByRole('complementary', { name: 'Details' });
  const dialog = page.getByRole('dialog');
  const flow = await openView(page, 'Flow');
  const occupied = flow.locator('[data-occupied=true]');

  await test.step('a breakpoint set on the stopped Seller pauses it at the first bid', async () => {
    await flow.getByLabel('Agent', { exact: true }).selectOption('Seller');
    await flow.getByRole('button', { name: 'Breakpoint on onBid' }).click();
    await runFromPalette(page, 'Add a relay rule');
    await dialog.getByLabel('When a message matches').fill('kind:accept');
    await dialog.getByRole('button', { name: 'Save rule' }).click();
    for (const name of ['Seller', 'Buyer']) await api.agents.start({ names: [name], wait: true });
    await api.messages.send({ text: '{"op":"buy"}' });

    const bar = page.getByRole('region', { name: 'Paused agent' });
    await expect(bar).toContainText('is paused before onBid');
    await expect(occupied).toHaveAttribute('data-state', 'offering');
    await expect(flow.locator('[data-gene=onBid]')).toHaveAttribute('data-held', 'true');
    await api.messages.send({ text: '"anyone there?"' });
    await bar.getByRole('button', { name: '1 message waiting' }).click();
    await expect(page.getByRole('region', { name: 'Waiting' })).toContainText('anyone there?');
    await expect(flow.locator('[data-gene=onBid]')).toBeInViewport({ ratio: 1 });
    await bar.getByRole('button', { name: 'Trail' }).click();
    await expect(details).toContainText('Paused before onBid');
    await expectAccessible(page);

    await bar.getByRole('button', { name: 'Step' }).click();
    await expect(bar).toContainText('is paused before onAccept');
    await page.getByRole('button', { name: 'Remove the breakpoint before onBid' }).click();
    await expect(flow.getByRole('button', { name: 'Breakpoint on onBid' })).toHaveAttribute(
      'aria-pressed',
      'false',
    );
    await bar.getByRole('button', { name: 'Continue' }).click();
    await expect(bar).toBeHidden();
  });

  await test.step('the trail leads to the answer and back, and to the gene and back', async () => {
    const trail = details.getByRole('region', { name: 'Trail in Seller' });
    await expect(trail).toContainText(
      /checkSignature passed it.*onBid returned Move\(quoted\).*Sent #\d+.*"price":90/,
    );
    await trail.getByRole('button', { name: /^#\d+$/ }).click();
    await expect(details.getByRole('region', { name: 'Trail in Buyer' })).toContainText(
      'onHighOffer returned Move(bid)',
    );
    await details.getByRole('button', { name: /Sent by offer in answer to Buyer/ }).click();
    await trail.getByRole('button', { name: 'onBid' }).click();
    await expect(flow.locator('[data-gene=onBid]')).toHaveAttribute('data-picked', 'true');
    await expect(details).toContainText('talk.price - CONCESSION');
    await expectAccessible(page);
    await details.getByRole('button', { name: /"price":54/ }).click();
    await expect(trail).toContainText('"price":90');
  });

  await test.step("an acceptance edited at the relay is dropped by the Seller's signature hook", async () => {
    await runFromPalette(page, 'Show relay rules');
    await page.getByRole('region', { name: 'Held messages' }).getByRole('button', { name: 'Edit' }).click();
    const payload = dialog.getByRole('textbox', { name: 'Payload' });
    await payload.fill((await payload.inputValue()).replace(/"price": ?72/, '"price": 1'));
    await dialog.getByRole('button', { name: 'Release' }).click();
    const log = await openView(page, 'Messages');
    await log.getByRole('row').filter({ hasText: 'accept price' }).click();
    await expect(details).toContainText('checkSignature dropped it');
    await expect(details.getByRole('button', { name: /Sent by accept in answer to Seller/ })).toBeVisible();

    const { id } = (await api.messages.page({ filter: 'is:edited' })).messages[0];
    expect((await conclave(workspace, 'trace', `${id}`)).stdout).toMatch(
      /Edited at the relay.*"price":72.*checkSignature dropped it/s,
    );
  });

  await test.step('the scrubber moves the graph and the log', async () => {
    await page.getByRole('button', { name: 'Timeline' }).click();
    const moment = page.getByRole('slider', { name: 'Moment' });
    await moment.fill('1');
    await expect(page.getByRole('grid').getByRole('row').filter({ hasText: 'offer ' })).toHaveCount(0);
    await openView(page, 'Flow');
    await flow.getByLabel('Agent', { exact: true }).selectOption('Buyer');
    await expect(occupied).toHaveAttribute('data-state', 'calling');
    await moment.press('ArrowRight');
    await expect(moment).not.toHaveValue('1');
    await moment.fill(`${(await api.messages.page({ filter: 'kind:offer price:100' })).messages[0].id}`);
    await expect(occupied).toHaveAttribute('data-state', 'bargaining');
    await expectAccessible(page);
    await page.getByRole('button', { name: 'Return to live' }).click();
    await expect(occupied).toHaveAttribute('data-state', 'paying');

    // Sending a message returns to live too, timeline and all.
    await moment.fill('1');
    const log = await openView(page, 'Messages');
    await log.getByRole('textbox', { name: 'Message', exact: true }).fill('"back to now"');
    await page.keyboard.press('Control+Enter');
    await expect(page.getByRole('button', { name: 'Return to live' })).toBeDisabled();

    const network = await openView(page, 'Network');
    await expect(network.getByRole('button', { name: /messages from Buyer to Seller/ })).toBeVisible();
    await expectAccessible(page);
  });

  await test.step('the scenario passes, and fails with a diff once the Seller is changed', async () => {
    await page.getByRole('button', { name: 'Save as scenario' }).click();
    await dialog.getByLabel('Name', { exact: true }).fill('deal');
    await expect(dialog).toContainText('Saving plays 3 messages');
    await expectAccessible(page);
    await dialog.getByRole('button', { name: 'Save' }).click();
    await expect(dialog).toContainText('conclave replay scenarios/deal.json', { timeout: 90_000 });
    await expect(dialog).toContainText(/The same in \d+ answers\. Ignored: .*nonce/);
    await api.agents.stopAll();

    const replay = () =>
      conclave(workspace, 'replay', join(workspace.root, 'scenarios', 'deal.json'), '--timeout', '30');
    expect(await replay()).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('Seller: 5 answers, as recorded'),
    });
    const source = readFileSync(join(workspace.agents, 'agent_Seller', 'agent.ts'), 'utf8');
    workspace.write('agents/agent_Seller/agent.ts', source.replace('CONCESSION = 10', 'CONCESSION = 11'));
    expect(await replay()).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/^- .*"price":90.*^\+ .*"price":89/ms),
    });
  });
});

test("the log's menu offers a scenario, and says when there is nothing to save", async ({ launch }) => {
  const { page } = await launch();
  const log = await openView(page, 'Messages');
  await log.getByRole('button', { name: 'More for the log' }).click();
  await page.getByRole('menuitem', { name: 'Save as scenario' }).click();
  const dialog = page.getByRole('dialog', { name: 'Save as scenario' });
  await dialog.getByLabel('Name', { exact: true }).fill('nothing');
  await expect(dialog).toContainText('No agent took part');
  await expect(dialog.getByRole('button', { name: 'Save' })).toBeDisabled();
});
