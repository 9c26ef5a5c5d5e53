import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Locator } from '@playwright/test';
import { tangledRoutes } from '../src/renderer/graph/test-support/shapes.ts';
import {
  expect,
  expectAccessible,
  openView,
  runFromPalette,
  saveDownloadsIn,
  test,
} from './support/index.ts';

/** Where each node is, whether it shows, and where the camera is. */
const picture = (view: Locator) =>
  view
    .locator('.react-flow__node, .react-flow__viewport')
    .evaluateAll((all: HTMLElement[]) =>
      all.map((each) => [
        each.style.transform,
        each.offsetWidth > 0 && each.dataset.id && [each.offsetWidth, each.offsetHeight],
        each.style.visibility,
      ]),
    );

test('4,000 state changes at 200 a second move no node and no camera, through tab switches and resizes', async ({
  workspace,
  launch,
}) => {
  workspace.add('Door');
  workspace.write(
    'agents/agent_Crowd/agent.ts',
    `import { createAgent } from 'conclave';
    const agent = createAgent({ name: 'Crowd' });
    let ticks = 200;
    const visits = Array.from({ length: 10 }, () => [{ op: 'coin', value: 2 }, { op: 'push' }]).flat();
    agent.send('', { every: 0.1, multi: true }, () => (ticks-- > 0 ? visits : null));
    await agent.run();`,
  );
  const { page, api, electron } = await launch();
  const view = await openView(page, 'Flow');
  await view.getByLabel('Agent', { exact: true }).selectOption('Door');
  await api.agents.start({ names: ['Door'], wait: true });
  await expect(view.locator('.flow-node[data-state=closed]')).toHaveAttribute('data-occupied', 'true');

  await view
    .locator('[data-gene=onStatus]')
    .dragTo(view.locator('.canvas'), { targetPosition: { x: 90, y: 60 }, steps: 4 });
  await expect(view.getByRole('button', { name: 'Put dragged nodes back' })).toBeVisible();
  const before = await picture(view);
  await api.agents.start({ names: ['Crowd'], wait: true });
  const last = view.locator('[data-gene=onPush] [data-count="2000"]');
  for (let round = 0; !(await last.isVisible()); round++) {
    await openView(page, 'Network');
    await electron.evaluate(
      ({ BrowserWindow }, width) => BrowserWindow.getAllWindows()[0].setSize(width, 800),
      1200 + (round % 3) * 100,
    );
    await page.keyboard.press('ControlOrMeta+B');
    await openView(page, 'Flow');
    expect(await picture(view)).toEqual(before);
  }
  for (const node of await view.locator('.flow-node').all()) await expect(node).toBeVisible();

  await page.reload();
  await (await openView(page, 'Flow')).getByLabel('Agent', { exact: true }).selectOption('Door');
  await expect.poll(async () => (await picture(view)).slice(1)).toEqual(before.slice(1));

  await view.getByRole('radio', { name: 'Table' }).click();
  for (const _ of ['up', 'down']) await view.getByRole('button', { name: 'Count' }).click();
  await expect(view.getByRole('row').nth(1)).toContainText('2,000');
  await expect(view.getByRole('row', { name: 'onStatus' })).toContainText('Never taken');
  await expectAccessible(page);

  await saveDownloadsIn(electron, workspace.root);
  await runFromPalette(page, 'Export the flow graph as SVG');
  await runFromPalette(page, 'Export the flow graph as Mermaid');
  const saved = (name: string) => readFileSync(join(workspace.root, name), 'utf8');
  await expect(() =>
    expect([saved('Door.mmd'), saved('Door.svg')]).toEqual([
      expect.stringContaining('(["closed"])'),
      expect.stringMatching(/<\/svg>\n$/),
    ]),
  ).toPass();
  const parsed = (text) =>
    new DOMParser().parseFromString(text, 'image/svg+xml').querySelector('.occupied')?.textContent;
  expect(await page.evaluate(parsed, saved('Door.svg'))).toBe('closed');
});

test('a stopped agent of 150 states is drawn with no overlap, and each route can be picked', async ({
  workspace,
  launch,
}) => {
  const routes = [...tangledRoutes(), 'orphan --> s3'];
  const receivers = routes.map((route, at) => `agent.receive('${route}', function r${at}() {});`);
  workspace.write(
    'agents/agent_Maze/agent.ts',
    `import { createAgent } from 'conclave';\nconst agent = createAgent({ name: 'Maze', flow: true });\n${receivers.join('\n')}\nawait agent.run();`,
  );
  const { page } = await launch();
  const view = await openView(page, 'Flow');
  await expect(view.locator('.flow-node')).toHaveCount(151 + routes.length);
  await expect(view.locator('.canvas')).toHaveAttribute('data-fitted', 'true');
  await expect(view.locator('[data-unreachable=true]')).toHaveAttribute('data-state', 'orphan');
  await expect(view.getByRole('img', { name: 'Overview' })).toBeVisible();

  const overlapping = await view.locator('.react-flow__node').evaluateAll((nodes) => {
    const boxes = nodes.map((node) => node.getBoundingClientRect());
    const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    return boxes.filter((box, at) => boxes.slice(at + 1).some((other) => meet(box, other))).length;
  });
  expect(overlapping).toBe(0);

  // Of the four routes that leave s10 or return to it, one is a loop and two are parallel.
  await runFromPalette(page, 's10 in Maze');
  const near = view.locator('.flow-node[data-faded=false]');
  const touching = routes.flatMap((route, at) => (/\bs10\b/.test(route) ? `r${at}` : []));
  await expect(near.and(view.locator('[data-gene]'))).toHaveCount(touching.length);
  await runFromPalette(page, 'Show only the neighbours');
  await expect(view.locator('.flow-node[data-faded=true]')).toHaveCount(0);
  for (const gene of touching) {
    await view.locator(`[data-gene=${gene}]`).click();
    await expect(page.getByRole('complementary', { name: 'Details' })).toContainText(
      routes[Number(gene.slice(1))],
    );
    await page.getByRole('button', { name: 'Back' }).click();
  }
});
