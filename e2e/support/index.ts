import { test as base, type ElectronApplication, expect, type Locator, type Page } from '@playwright/test';
import axe from 'axe-core';
import type { Api } from '../../src/api/client.ts';
import { startMockModel } from '../../src/main/host/loom/test-support/mock-model.ts';
import { type LaunchOptions, openServedPage, openWindow, reachHost, watchForFaults } from './launch.ts';
import { type ScratchWorkspace, scratchWorkspace } from './workspace.ts';

export { conclave } from './launch.ts';
export { expect };

type Opened<Open extends (...args: never[]) => unknown> = Awaited<ReturnType<Open>> &
  Pick<Awaited<ReturnType<typeof reachHost>>, 'api'>;

export const test = base.extend<{
  workspace: ScratchWorkspace;
  /** Opens the desktop app on `workspace`. `api` is its host's, for arranging and checking. */
  launch(options?: LaunchOptions): Promise<Opened<typeof openWindow>>;
  /** The same, as `conclave serve` in Chromium. */
  serve(options?: LaunchOptions): Promise<Opened<typeof openServedPage>>;
  /** Serves a scripted model until the test ends. Given `api`, it becomes that host's default provider. */
  mockModel(script: Parameters<typeof startMockModel>[0], api?: Api): ReturnType<typeof startMockModel>;
}>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads the pattern to find what a fixture needs
  workspace: async ({}, use) => {
    const workspace = scratchWorkspace();
    await use(workspace);
    workspace.remove();
  },
  launch: ({ workspace }, use, info) => manage(openWindow, workspace, use, info),
  serve: ({ workspace }, use, info) => manage(openServedPage, workspace, use, info),
  // biome-ignore lint/correctness/noEmptyPattern: as above
  mockModel: async ({}, use) => {
    using started = new DisposableStack();
    await use(async (script, api) => {
      const model = started.adopt(await startMockModel(script), ({ close }) => close());
      const settings = { preset: 'custom', model: 'gpt-4o', baseUrl: model.baseUrl } as const;
      await api?.loom.providers.save({ name: 'scripted', settings });
      return model;
    });
  },
});

/** Closes whatever a test opened, and fails the test if a page met a fault on the way. */
async function manage(open, workspace, use, info) {
  const opened = [];
  const faults = [];
  await use(async (options) => {
    const app = await open(workspace, options);
    opened.push(app);
    watchForFaults(app.page, faults);
    app.page.setDefaultTimeout(30_000);
    const host = await reachHost(workspace);
    opened.push(host);
    return { ...app, api: host.api };
  });
  for (const part of opened.toReversed()) {
    const failed = info.status !== info.expectedStatus;
    if (failed)
      await part.page?.screenshot({ path: info.outputPath('failure.png'), timeout: 5000 }).catch(() => {});
    await Promise.resolve(part.close()).catch(() => {});
  }
  expect(faults).toEqual([]);
}

/** Brings a view forward, and returns it. */
export async function openView(page: Page, title: string) {
  await page.getByRole('navigation', { name: 'Views' }).getByRole('button', { name: title }).click();
  return page.getByRole('main').getByRole('region', { name: title, exact: true }).first();
}

/** Runs a command from the palette. */
export async function runFromPalette(page: Page, title: string) {
  await page.getByRole('button', { name: 'Search commands' }).click();
  await page.getByRole('combobox', { name: 'Search commands' }).fill(title);
  await page.getByRole('dialog').getByRole('option', { name: title }).first().click();
}

export async function emulateTheme(page: Page, colorScheme: 'light' | 'dark') {
  await page.emulateMedia({ colorScheme, reducedMotion: 'reduce' });
  // The page hears of the change in one frame, and draws it in the next.
  await page.evaluate(
    () => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))),
  );
}

/** Fails on any serious or critical fault that axe finds in what is on screen, in either theme. */
export async function expectAccessible(page: Page) {
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe.source);
  // A theme changes only colours, so the other rules need run just once.
  const themes = [
    ['dark', { runOnly: ['color-contrast', 'link-in-text-block'] }],
    ['light', {}],
  ] as const;
  for (const [theme, options] of themes) {
    await emulateTheme(page, theme);
    // The terminal and the editor take up a theme in their own time.
    await expect(async () => {
      const violations = await page.evaluate(
        async (given) => (await window.axe.run({ ...given, resultTypes: ['violations'] })).violations,
        options,
      );
      const faults = violations
        .filter(({ impact }) => impact === 'serious' || impact === 'critical')
        .flatMap(({ id, nodes }) =>
          nodes.map((node) => `${theme} ${id}: ${node.html} ${node.failureSummary}`),
        );
      expect(faults).toEqual([]);
    }).toPass({ timeout: 30_000 });
  }
}

export function agentRow(page: Page, name: string) {
  return page.getByRole('list', { name: 'Agents' }).getByRole('listitem', { name, exact: true });
}

/** Starts an agent from its row, and waits until it is connected. */
export async function startFromRow(page: Page, name: string) {
  await agentRow(page, name)
    .getByRole('button', { name: `Start ${name}` })
    .click();
  await expect(agentRow(page, name)).toContainText('Connected');
}

/** Kills the page's process, and waits until the window has loaded again. Playwright loses the page. */
export function crashPage(electron: ElectronApplication) {
  return electron.evaluate(async ({ BrowserWindow }) => {
    const { webContents } = BrowserWindow.getAllWindows()[0];
    const reloaded = new Promise((resolve) => webContents.once('did-finish-load', resolve));
    process.kill(webContents.getOSProcessId(), 'SIGKILL');
    await reloaded;
  });
}

/** Saves what the window offers to save in `folder`, with no dialog. */
export function saveDownloadsIn(electron: ElectronApplication, folder: string) {
  return electron.evaluate(({ session }, folder) => {
    session.defaultSession.on('will-download', (_, item) =>
      item.setSavePath(`${folder}/${item.getFilename()}`),
    );
  }, folder);
}

/** Two clicks at one spot. The second lands on whatever is there by then, as a person's would. */
export async function doubleClick(control: Locator, between: () => Promise<unknown> = async () => {}) {
  await control.click({ trial: true });
  const { x, y, width, height } = await control.boundingBox();
  const { mouse } = control.page();
  await mouse.move(x + width / 2, y + height / 2);
  for (const clickCount of [1, 2]) {
    await mouse.down({ clickCount });
    await mouse.up({ clickCount });
    if (clickCount === 1) await between();
  }
}
