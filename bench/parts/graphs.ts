import { tangledRoutes } from '../../src/renderer/graph/test-support/shapes.ts';
import { ThreadBuilder } from '../../src/store/loom/test-support/thread-builder.ts';
import { atMost, type Figure, longest, measured } from '../support/figures.ts';
import { addAgent, startAgent } from '../support/host.ts';
import { type Bench, type Benchmark, newWorkspace, scoped } from '../support/part.ts';
import { interleave } from '../support/sampling.ts';
import { seed } from '../support/seed.ts';
import { freshPage, longestTask, openApp, timeTo, viewButton } from '../support/window.ts';

function wideThread(): ThreadBuilder {
  const thread = new ThreadBuilder().intent('Fan out');
  for (let parent = 1; parent <= 5; parent++) {
    thread.turn({ text: `Parent ${parent}` }, () => {
      for (let child = 0; child < 20; child++) thread.child().intent(`Of parent ${parent}`).turn().end();
    });
  }
  return thread.end();
}

function mazeSource(): string {
  const receivers = tangledRoutes().map((route, at) => `agent.receive('${route}', function r${at}() {});`);
  const opening = [
    "import { createAgent } from 'conclave';",
    "const agent = createAgent({ name: 'Maze', flow: true });",
  ];
  return [...opening, ...receivers, 'await agent.run();'].join('\n');
}

async function layouts(bench: Bench): Promise<Figure[]> {
  const workspace = newWorkspace(bench);
  workspace.write('agents/agent_Maze/agent.ts', mazeSource());
  seed(workspace, ({ loom }) => loom.append(wideThread().entries));
  const { page } = await openApp(bench, workspace);
  const screens = [
    { title: 'A flow of 150 states', node: '.flow-node', show: () => viewButton(page, 'Flow').click() },
    {
      title: 'A loom of 5 × 20 children',
      node: '.loom-box',
      async show() {
        await viewButton(page, 'Loom').click();
        await page.getByRole('radio', { name: 'Graph' }).click();
      },
    },
  ];
  const medians = await interleave(bench.rounds, screens, async ({ node, show }) => {
    // Forgets which layout the Loom view was left in.
    await page.evaluate(() => localStorage.clear());
    await freshPage(page);
    let drawn = 0;
    const task = await longestTask(page, async () => {
      drawn = await timeTo(page, { selector: `.canvas[data-fitted=true] ${node}` }, show);
    });
    return { drawn, task };
  });
  return screens.flatMap((screen) => [
    measured(`${screen.title}: laid out and drawn`, medians(screen, 'drawn'), 'ms', atMost(2000)),
    longest(screen.title, medians(screen, 'task'), 200),
  ]);
}

async function liveFlow(bench: Bench): Promise<Figure> {
  const workspace = newWorkspace(bench);
  workspace.add('Door');
  addAgent(workspace, 'Crowd');
  const { page, host } = await openApp(bench, workspace);
  await startAgent(host.api, 'Door');
  await viewButton(page, 'Flow').click();
  await page.getByRole('main').getByLabel('Agent', { exact: true }).selectOption('Door');
  await page.locator('.flow-node[data-state=closed]').waitFor();
  const task = await longestTask(page, async () => {
    await startAgent(host.api, 'Crowd');
    await page.locator('[data-gene=onPush] [data-count="2000"]').waitFor();
  });
  return longest('200 state changes a second for 20 s, all counted', task, 100);
}

export const graphs: Benchmark = async function* (bench) {
  yield* await scoped(bench, layouts);
  yield await scoped(bench, liveFlow);
};
