import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { range, rawPeer } from '../src/relay/test-support/raw-peer.ts';
import {
  agentRow,
  expect,
  expectAccessible,
  openView,
  runFromPalette,
  saveDownloadsIn,
  test,
} from './support/index.ts';

async function openLog({ page, api }) {
  const view = await openView(page, 'Messages');
  const { state } = await api.messages.relay.status();
  const peer = await rawPeer(state.address);
  await expect.poll(async () => (await api.messages.relay.status()).peers.length).toBe(1);
  const rows = view.locator('tbody').getByRole('row');
  return { view, peer, rows, details: page.getByRole('complementary', { name: 'Details' }) };
}

test('send, read, filter, tamper with and export messages', async ({ workspace, launch }) => {
  const app = await launch();
  const { page, electron } = app;
  const { view, peer, rows, details } = await openLog(app);
  const composer = view.getByRole('textbox', { name: 'Message' });
  await expect(view.getByText('No messages yet')).toBeVisible();

  await runFromPalette(page, 'Send a message');
  await expect(composer).toBeFocused();
  await composer.fill('{"kind": hello}');
  await expect(view.getByText('not valid JSON')).toBeVisible();
  await composer.fill('{"kind": "hello"}');
  await composer.press('ControlOrMeta+Enter');
  await expect.poll(peer.payloads).toEqual([{ kind: 'hello' }]);
  await expect(rows).toHaveText([/You.*injected.*hello/]);
  await expect(view.getByRole('button', { name: 'Earlier messages' })).toBeEnabled();
  await composer.press('ArrowUp');
  await expect(composer).toHaveValue('{"kind":"hello"}');

  peer.send(...range(30).map((n) => ({ kind: 'heartbeat', n })), {
    kind: 'offer',
    to: 'You',
    note: '<img src=x>',
  });
  peer.write('=HYPERLINK("x")');
  await expect(rows).toHaveText([/hello/, /×30/, /<img src=x>/, /HYPERLINK/]);
  await rows.nth(2).click();
  await details.getByRole('button', { name: 'Actions for kind' }).click();
  await page.getByRole('menuitem', { name: 'Show only this value' }).click();
  await expect(rows.locator('mark')).toHaveText(['offer']);
  await expect(view.getByText('1 of 33')).toBeVisible();
  await details.getByRole('radio', { name: 'Raw' }).click();
  await expect(details.getByText('"_version"')).toBeVisible();
  await rows.getByRole('button', { name: 'Edit and resend' }).click();
  await expect(composer).toHaveValue(/^\{"kind":"offer"/);

  await runFromPalette(page, 'Add a relay rule');
  await page.getByRole('button', { name: 'Save rule' }).click();
  await expect(page.getByRole('checkbox', { name: 'Hold kind:offer' })).toBeChecked();
  peer.send({ kind: 'offer', price: 5 });
  await expect(view.getByText('holding 1 message')).toBeVisible();
  const heldPayload = page.getByRole('region', { name: 'Held messages' }).getByText('"price":5');
  expect(await heldPayload.evaluate((shown) => shown.scrollWidth <= shown.clientWidth)).toBe(true);
  await expectAccessible(page);
  await page.getByRole('region', { name: 'Held messages' }).getByRole('button', { name: 'Edit' }).click();
  await page.getByRole('textbox', { name: 'Payload' }).fill('{"kind": "offer", "price": 9}');
  await page.getByRole('dialog').getByRole('button', { name: 'Release' }).click();
  await expect(rows.last()).toContainText(/held.*edited.*offer price:9/);

  await view.getByRole('searchbox').fill('nothing');
  await expect(view.getByText('The filter hides 34 messages')).toBeVisible();
  await composer.fill('"Error: disk full"');
  await composer.press('ControlOrMeta+Enter');
  await expect(page.getByText('Sent as #35. The filter hides it.')).toBeVisible();
  await view.getByRole('searchbox').fill('Error: disk full');
  await expect(rows).toHaveText([/Error: disk full/]);
  await view.getByRole('searchbox').fill('#32');
  await expect(rows).toHaveText([/<img src=x>/]);
  await view.getByRole('button', { name: 'Remove #32' }).click();
  await view.getByRole('radio', { name: 'Sequence' }).click();
  await expect(rows.filter({ hasText: `${peer.address} to You` })).toHaveCount(1);
  await expectAccessible(page);

  const file = join(workspace.root, 'messages.csv');
  await saveDownloadsIn(electron, workspace.root);
  await runFromPalette(page, 'Export messages as CSV');
  await expect(() => expect(readFileSync(file, 'utf8')).toContain(`"'=HYPERLINK(""x"")"`)).toPass();
});

test('the log follows only while the reader is at its end, and scrolls through all history', async ({
  launch,
}) => {
  const app = await launch();
  const { view, peer, rows, details } = await openLog(app);
  const row = (n) => rows.filter({ hasText: new RegExp(`n:${n}$`) });
  const send = (count, first) => peer.send(...range(count, first).map((n) => ({ n })));
  const scrollBy = (top) => view.locator('.log').evaluate((log, by) => log.scrollBy(0, by), top);
  send(10_000, 1);
  await expect(row(10_000)).toBeInViewport();
  expect(await rows.count()).toBeLessThan(100);

  // Near the top of what is loaded, so that earlier rows are put in above the reader's.
  // A busy store returns a shorter page, and then one scroll stops at the top before it gets there.
  await expect(async () => {
    const [, first] = /n:(\d+)$/.exec(await rows.first().textContent());
    await scrollBy(28 * (9825 - Number(first)));
    await expect(row(9845)).toBeInViewport({ timeout: 2000 });
  }).toPass();
  // Found and measured in one step, since its element is replaced when those rows come.
  const top = () =>
    view
      .locator('.log tbody')
      .evaluate(
        (body) =>
          [...body.children]
            .filter(({ textContent }) => textContent.endsWith('n:9845'))[0]
            .getBoundingClientRect().top,
      );
  const place = await top();
  send(124, 10_001);
  await expect(view.getByRole('button', { name: '124 new' })).toBeVisible();
  expect(await top()).toBe(place);
  await view.getByRole('button', { name: '124 new' }).click();
  await expect(row(10_124)).toBeInViewport();

  await row(10_124).click();
  await view.getByRole('grid').press('ArrowUp');
  await expect(details.getByRole('heading', { name: 'Message 10123' })).toBeVisible();
  await view.getByRole('grid').press('Home');
  await expect(row(1)).toBeInViewport();
  await view.getByRole('grid').press('End');
  await expect(row(10_124)).toBeInViewport();

  await test.step('a peer that has left loses its lane once its rows are off screen', async () => {
    await view.getByRole('radio', { name: 'Sequence' }).click();
    const visitor = await rawPeer((await app.api.messages.relay.status()).state.address);
    visitor.send('passing by');
    await expect(view.locator('.log-lane-name')).toHaveText([peer.address, visitor.address]);
    visitor.socket.destroy();
    send(100, 10_125);
    await expect(view.locator('.log-lane-name')).toHaveText([peer.address]);
  });
});

test('a taken port is named, and one click moves the relay to a free one', async ({ workspace, launch }) => {
  workspace.add('Echo');
  const holder = createServer().listen(0, '127.0.0.1').unref();
  await once(holder, 'listening');
  const taken = holder.address().port;
  const { page, api } = await launch({ relayPort: taken });
  const alert = page.getByRole('alert').filter({ hasText: `Port ${taken}` });
  const row = agentRow(page, 'Echo');
  await row.getByRole('button', { name: 'Start Echo' }).click();
  await expect(row).toContainText(`Port ${taken}`);
  await alert.getByRole('button', { name: /^Use port/ }).click();
  await expect(alert).toBeHidden();
  await expect(row).not.toContainText('is taken');
  await row.getByRole('button', { name: 'Start again' }).click();
  await expect(row).toContainText('Connected');
  const { state } = await api.messages.relay.status();
  await expect(page.getByRole('button', { name: state.address })).toBeVisible();

  await runFromPalette(page, 'Relay settings');
  await page.getByLabel('Listen on').fill('0.0.0.0');
  await expect(page.getByText('no authentication or encryption')).toBeVisible();
  await expectAccessible(page);
  await page.getByRole('button', { name: 'Limits' }).click();
  await page.getByLabel('Message history').fill('10');
  await page.getByRole('button', { name: 'Apply' }).click();
  await expect.poll(async () => (await api.app.limits()).historyBytes).toBe(10 * 1024 * 1024);
  holder.close();
});
