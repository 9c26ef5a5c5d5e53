import { setTimeout as sleep } from 'node:timers/promises';
import { atMost, longest, measured } from '../support/figures.ts';
import { addAgent, startAgent } from '../support/host.ts';
import { type Benchmark, newWorkspace } from '../support/part.ts';
import { megabytes } from '../support/processes.ts';
import { gauge, lateGrowth, poll, timed } from '../support/sampling.ts';
import { longestTask, openApp, rendererPid } from '../support/window.ts';
import { askAll } from './fleet.ts';

const name = 'Flood';

/** An agent prints all that it can for 30 s, with its terminal on screen. */
export const flood: Benchmark = async function* (bench) {
  const workspace = newWorkspace(bench);
  workspace.add('Door');
  addAgent(workspace, name);
  const app = await openApp(bench, workspace);
  const { page, host } = app;
  const { agents } = host.api;
  const row = page.getByRole('list', { name: 'Agents' }).getByRole('listitem', { name, exact: true });
  const stopped = () =>
    poll('it to stop', async () => (await agents.get({ name })).status.type === 'stopped');
  const renderer = await rendererPid(app);
  await startAgent(host.api, 'Door');
  await row.getByRole('button', { name: `Start ${name}` }).click();
  await row.click();
  await page.locator('.xterm-screen').click();

  const flooding = longestTask(page, () => sleep(30_000));
  const readings = await gauge(() => ({ host: megabytes(host.pid), page: megabytes(renderer) }), flooding);
  yield measured('Printed', (await agents.terminal.read({ name })).cursor / 2 ** 20, 'MB');
  yield longest('The terminal', await flooding, 200);
  for (const key of ['host', 'page'] as const) {
    yield measured(
      `The ${key}'s memory, last quarter over third`,
      lateGrowth(readings.map((reading) => reading[key])),
      '',
      atMost(1.1),
    );
  }
  yield measured('Another agent answers', await timed(() => askAll(host.api, 1)), 'ms', atMost(1000));
  yield measured(
    'Ctrl+C',
    await timed(() => page.keyboard.press('Control+C').then(stopped)),
    'ms',
    atMost(1000),
  );

  await agents.start({ names: [name] });
  await sleep(5000);
  await row.hover();
  const stop = row.getByRole('button', { name: `Stop ${name}` });
  yield measured('Stop', await timed(() => stop.click().then(stopped)), 'ms', atMost(1000));
};
