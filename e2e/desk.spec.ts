import { readProcessTable } from '../src/launch/executor/process-table.ts';
import { agentRow, expect, expectAccessible, test } from './support/index.ts';

test("the demo's desk goes from a chat to an approval to the request's cost", async ({ launch }) => {
  const { electron, page, api, pid } = await launch();
  const chat = page.getByRole('complementary', { name: 'Chat' });
  const tour = page.getByRole('navigation', { name: 'Demo' });
  const approval = chat.getByRole('region', { name: 'Allow refund?' });

  await test.step('it opens on the live network, with the chat beside it', async () => {
    await page.getByRole('main').getByRole('button', { name: 'Run the demo' }).click();
    await expect(page.getByRole('button', { name: '1 message from Triage to Desk' })).toBeVisible();
    await expect(page.getByRole('contentinfo')).toContainText('7 connected');
    await expect(agentRow(page, 'Turnstile')).toContainText('locked');
  });

  await test.step('a ticket streams, and its refund waits in the chat, the row and a notification', async () => {
    await electron.evaluate(({ BrowserWindow, Notification }) => {
      BrowserWindow.getAllWindows()[0].isFocused = () => false;
      Notification.prototype.show = function () {
        globalThis.notified = this.title;
      };
    });
    await chat.getByRole('textbox', { name: 'Ask Desk' }).fill('I was charged twice for order 1042');
    await page.keyboard.press('Enter');
    await expect(approval).toContainText('"dollars": 59');
    await expect(chat).toContainText('Let me check that with billing.');
    await expect(agentRow(page, 'Billing')).toContainText(/Waiting.*Needs your approval: refund/);
    await expect(page.getByRole('dialog')).toHaveCount(0);
    await expect.poll(() => electron.evaluate(() => globalThis.notified)).toBe('Billing needs your approval');
  });

  await test.step('once it is allowed, the answer unfolds into its turns and cost', async () => {
    await approval.getByRole('button', { name: 'Allow' }).click();
    await expect(chat.getByRole('button', { name: 'Copy the answer' })).toBeVisible();
    await expect(chat).toContainText('$59 is on its way back');
    await chat.getByRole('button', { name: /6 messages · 6 turns .* No cost/ }).click();
    await chat.getByRole('button', { name: 'Open the request' }).click();
    const view = page.getByRole('main').getByRole('region', { name: 'Request' });
    await expect(view.getByRole('list', { name: 'Waterfall' })).toContainText(
      /You → Desk.*Desk → Triage.*Desk → Billing.*find_order.*refund/,
    );
    await expect(view.getByRole('table', { name: 'Cost' }).getByRole('row')).toHaveText([
      /Agent/,
      /^Desk2.*No cost/,
      /^Triage1.*No cost/,
      /^Billing3.*No cost/,
      /^In all6.*No cost/,
    ]);
    await expectAccessible(page);
    await view.getByRole('radio', { name: 'Sequence' }).click();
    await expect(view.getByRole('list', { name: 'Sequence' })).toContainText(
      'Triage to Desk: answer {"category":"billing"}',
    );
    await view.getByRole('button', { name: 'Show its threads' }).click();
    await expect(page.getByRole('listbox', { name: 'Threads' }).getByRole('option')).toHaveCount(3);
  });

  await test.step('Stop takes back an approval that waits', async () => {
    await tour.getByRole('button', { name: 'Ask for a refund' }).click();
    await expect(approval).toBeVisible();
    await chat.getByRole('button', { name: 'Stop' }).click();
    await expect(chat).toContainText('Stopped.');
    await expect.poll(() => api.loom.approvals()).toEqual([]);
  });

  await test.step('its steps lead to a trail and to a turn that can be forked', async () => {
    const details = page.getByRole('complementary', { name: 'Details' });
    await tour.getByRole('button', { name: 'Trail' }).click();
    await expect(details).toContainText('handleTicket');
    // The details lie over the chat, so its button must bring it back and not close it.
    await page.getByRole('button', { name: 'Toggle chat' }).click();
    await expect(details).toBeHidden();
    await expect(chat).toBeVisible();
    await tour.getByRole('button', { name: 'Fork' }).click();
    await expect(details.getByRole('button', { name: 'Fork from here' })).toBeVisible();
  });

  await test.step('killing the app leaves no agent', async () => {
    const pids = (await api.agents.list()).agents.map(({ run }) => run.pid);
    process.kill(pid, 'SIGKILL');
    const left = async () => (await readProcessTable()).filter((row) => pids.includes(row.leader));
    await expect.poll(left).toEqual([]);
  });
});
