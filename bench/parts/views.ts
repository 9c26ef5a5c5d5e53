import { ThreadBuilder } from '../../src/store/loom/test-support/thread-builder.ts';
import { atMost, longest, measured } from '../support/figures.ts';
import { type Benchmark, newWorkspace } from '../support/part.ts';
import { interleave } from '../support/sampling.ts';
import { addMessages, seed } from '../support/seed.ts';
import { freshPage, longestTask, openApp, scrollFrames, timeTo, viewButton } from '../support/window.ts';

const TURNS = 10_000;
const MESSAGES = 100_000;

const screens = [
  {
    view: 'Messages',
    list: '.log',
    rows: '.log tbody tr',
    last: { selector: '.log tbody', text: `order-${MESSAGES}` },
  },
  {
    view: 'Loom',
    list: '[role=tree]',
    rows: '[role=treeitem], article',
    last: { selector: 'article', text: 'A very long value is cut short' },
  },
];

/** Measures the views on 100,000 messages, and on one thread of 10,000 turns that ends in 5 MB of base64. */
export const views: Benchmark = async function* (bench) {
  const workspace = newWorkspace(bench);
  seed(workspace, (store) => {
    const thread = new ThreadBuilder().intent('Go on and on');
    for (let turn = 1; turn < TURNS; turn++) thread.turn({ text: `Step ${turn}` });
    store.loom.append(thread.turn({ gate: 'read', value: 'QUJD'.repeat(1_300_000) }).end().entries);
    addMessages(store, MESSAGES);
  });
  const { page } = await openApp(bench, workspace);
  const medians = await interleave(bench.rounds, screens, async ({ view, list, rows, last }) => {
    await freshPage(page);
    let [open, whole] = [0, 0];
    const task = await longestTask(page, async () => {
      whole = await timeTo(page, last, async () => {
        open = await timeTo(page, { selector: rows }, () => viewButton(page, view).click());
      });
      await scrollFrames(page, list, -400);
    });
    return { open, whole, task, rows: await page.locator(rows).count() };
  });
  for (const screen of screens) {
    yield measured(`${screen.view}: first rows`, medians(screen, 'open'), 'ms', atMost(1000));
    yield measured(`${screen.view}: the last of them`, medians(screen, 'whole'), 'ms');
    yield longest(`${screen.view}, opened and scrolled`, medians(screen, 'task'), 200);
    yield measured(`${screen.view}: rows in the page`, medians(screen, 'rows'), '', atMost(300));
  }
};
