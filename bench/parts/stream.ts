import { FanOut } from '../load/fan-out.ts';
import { requireWhole } from '../load/order.ts';
import { atLeast, atMost, type Figure, longest, measured } from '../support/figures.ts';
import { startAgent } from '../support/host.ts';
import { type Bench, type Benchmark, newWorkspace } from '../support/part.ts';
import { relayPort } from '../support/ports.ts';
import { megabytes } from '../support/processes.ts';
import { gauge, lateGrowth } from '../support/sampling.ts';
import { type BenchApp, longestTask, openApp, rendererPid, viewButton } from '../support/window.ts';

const RATE = 5000;
const LEVEL = atMost(1.1);

/** Opens the app on its Messages view, with a traced agent that reads all the traffic. */
async function watchingApp(bench: Bench): Promise<BenchApp> {
  const workspace = newWorkspace(bench);
  workspace.add('Door');
  const app = await openApp(bench, workspace);
  await startAgent(app.host.api, 'Door');
  await viewButton(app.page, 'Messages').click();
  await app.page.getByText('No messages yet').waitFor();
  return app;
}

/** Resolves with the rate that was kept up, once every message is known to be delivered and stored. */
async function pour({ host: { api } }: BenchApp, seconds: number): Promise<number> {
  const stored = async () => (await api.messages.page({ limit: 1 })).messages[0]?.id ?? 0;
  const fanOut = await new FanOut().connect(await relayPort(api), 2);
  const before = await stored();
  const { sent, faults } = await fanOut.run({ seconds, rate: RATE });
  requireWhole('The relay', faults);
  const recorded = (await stored()) - before;
  if (recorded !== sent) throw new Error(`${sent} messages were sent, and ${recorded} recorded.`);
  return sent / seconds;
}

const keptUp = (what: string, rate: number): Figure =>
  measured(`${what}: messages a second`, rate, '', atLeast(0.98 * RATE));

export const stream: Benchmark = async function* (bench) {
  const app = await watchingApp(bench);
  const { page } = app;
  const screens = {
    'The log': async () => {},
    'The log, filtered': () =>
      page.getByRole('searchbox', { name: 'Filter messages' }).fill('kind:load lorem'),
    'The sequence diagram': () => page.getByRole('radio', { name: 'Sequence' }).click(),
    Flow: () => viewButton(page, 'Flow').click(),
    Network: () => viewButton(page, 'Network').click(),
  };
  const rates: number[] = [];
  for (const [screen, show] of Object.entries(screens)) {
    await show();
    // Opening a view is timed in `views`.
    await page.waitForTimeout(2000);
    yield longest(screen, await longestTask(page, async () => rates.push(await pour(app, 12))), 100);
  }
  yield keptUp('The slowest of those', Math.min(...rates));
};

export const soak: Benchmark = async function* (bench) {
  const app = await watchingApp(bench);
  const renderer = await rendererPid(app);
  const pouring = pour(app, 600);
  const readings = await gauge(() => ({ host: megabytes(app.host.pid), page: megabytes(renderer) }), pouring);
  yield keptUp('Ten minutes', await pouring);
  yield measured('The host, at its peak', megabytes(app.host.pid, 'VmHWM'), 'MB', atMost(300));
  yield measured('The page, at its peak', megabytes(renderer, 'VmHWM'), 'MB');
  for (const key of ['host', 'page'] as const) {
    yield measured(
      `The ${key}, last quarter over third`,
      lateGrowth(readings.map((reading) => reading[key])),
      '',
      LEVEL,
    );
  }
};
