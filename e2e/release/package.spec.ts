import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { packageRoot } from '../../src/base/node/paths.ts';
import { expect, openView, test } from '../support/index.ts';
import { mainJourney } from '../support/journey.ts';
import { chatWithServed, runFeatures } from './features.ts';
import { addProbes, runDemoEvaluation, runProbes, usersEnv } from './parts.ts';

let folder: string;
let options;

test.beforeAll(() => {
  test.setTimeout(600_000);
  execFileSync(process.execPath, [join(packageRoot, 'scripts/task.js'), 'package'], { stdio: 'inherit' });
  // Out of the checkout, so that a package left out of the app cannot be found in ours.
  folder = mkdtempSync(join(tmpdir(), 'conclave app é-'));
  cpSync(join(packageRoot, 'release', 'linux-unpacked'), folder, { recursive: true, verbatimSymlinks: true });
  options = { executable: join(folder, 'conclave') };
});

test.afterAll(() => rmSync(folder, { recursive: true, force: true }));

test('the packaged app passes the main journey', ({ workspace, launch }) =>
  mainJourney(workspace, () => launch(options)));

test("the packaged app's command runs its features, and its window chats with what that imported", async ({
  workspace,
  launch,
}) => {
  test.setTimeout(600_000);
  await runFeatures(workspace, { command: join(folder, 'bin', 'conclave'), env: usersEnv });
  await chatWithServed((await launch(options)).page);
});

test('the packaged app takes typed input, runs the code medium, searches, and opens every view', async ({
  workspace,
  launch,
}) => {
  addProbes(workspace);
  const { page, api } = await launch(options);
  await runProbes(page);
  // `launch` fails the test on a breach of the content policy, or a request to the outside.
  for (const tab of await page.getByRole('navigation', { name: 'Views' }).getByRole('button').all()) {
    const title = await tab.getAttribute('aria-label');
    const view = await openView(page, title);
    await expect(view.getByRole('img', { name: 'Loading' })).toHaveCount(0);
    await expect(view.getByRole('alert').filter({ hasText: /\S/ })).toHaveCount(0);
    if (title === 'Files') await expect(view.locator('.monaco-editor')).toContainText('name="Typist"');
  }
  await runDemoEvaluation(api);
});
