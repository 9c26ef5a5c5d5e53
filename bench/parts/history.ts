import { statSync } from 'node:fs';
import type { ScratchWorkspace } from '../../e2e/support/workspace.ts';
import { openStore, type Store } from '../../src/store/store.ts';
import { atMost, compared, type Figure, measured } from '../support/figures.ts';
import { type Bench, type Benchmark, newWorkspace } from '../support/part.ts';
import { interleave, timed } from '../support/sampling.ts';
import { addMessages, addThreads, NEEDLES, seed } from '../support/seed.ts';
import { freshPage, openApp, scrollFrames, timeTo, viewButton } from '../support/window.ts';

const MESSAGES = 1_000_000;
const PAGE = 200;

interface History {
  workspace: ScratchWorkspace;
  messages: number;
  turns: number;
}

function fill(bench: Bench, messages: number): History {
  const history = { workspace: newWorkspace(bench), messages, turns: messages / 10 };
  seed(history.workspace, (store) => {
    addMessages(store, messages);
    addThreads(store, history.turns);
  });
  return history;
}

/** Measures searches in the window, which is the time that a person waits. */
async function* inWindow(bench: Bench, histories: [History, History]): AsyncIterable<Figure> {
  const large = { ...histories[0], ...(await openApp(bench, histories[0].workspace)) };
  const small = { ...histories[1], ...(await openApp(bench, histories[1].workspace)) };
  const medians = await interleave(bench.rounds, [large, small], async ({ page, messages, turns }) => {
    const open = (view: string, selector: string, text: string) =>
      timeTo(page, { selector, text }, () => viewButton(page, view).click());
    const search = (query: string, selector: string, text: string) =>
      timeTo(page, { selector, text }, () => page.getByRole('main').getByRole('searchbox').fill(query));
    await page.bringToFront();
    await freshPage(page);
    return {
      'open Messages': await open('Messages', '.log tbody', `order-${messages}`),
      'scroll them, a frame': await scrollFrames(page, '.log', -400),
      'search them for a common word': await search('usual', '.log mark', 'usual'),
      'for a rare word, to the last match': await search('needle', '.log-total', `${NEEDLES} of`),
      'for one early value': await search('order:order-42', '.log mark', 'order-42'),
      'open Loom': await open('Loom', '.loom-list [role=option]', `Task ${turns}`),
      'scroll it, a frame': await scrollFrames(page, '.loom-list[role=listbox]', 60),
      'search it for a common word': await search('usual', '.loom-list [role=option] mark', 'usual'),
      'for a rare word': await search('needle', '.loom-list-head', `${NEEDLES} matches`),
    };
  });
  for (const key of medians.keys) {
    yield compared(`Window: ${key}`, [medians(large, key), medians(small, key)], 'ms', atMost(2));
  }
}

function searchMessages({ messages }: Store, filter: string, expected: number): void {
  let [found, before] = [0, undefined as number | undefined];
  do {
    const page = messages.summaries({ filter, before, limit: PAGE - found });
    [found, before] = [found + page.messages.length, page.next];
  } while (found < PAGE && before !== undefined);
  if (found !== expected) throw new Error(`"${filter}" found ${found} messages, not ${expected}.`);
}

/** Measures the database's share of that time, which drawing would otherwise hide. */
async function* inStore(bench: Bench, histories: [History, History]): AsyncIterable<Figure> {
  const open = (history: History) => {
    const store = openStore(history.workspace.database);
    bench.defer(store.close);
    return { ...history, store };
  };
  const [large, small] = [open(histories[0]), open(histories[1])];
  const medians = await interleave(5 * bench.rounds, [large, small], async ({ store, messages }) => {
    const search = (filter: string, expected: number) => timed(() => searchMessages(store, filter, expected));
    const find = (text?: string) => timed(() => store.loom.find({ text, limit: 100, running: [] }));
    return {
      'a page of messages': await timed(() => store.messages.summaries({ before: messages / 2 })),
      'a common word': await search('usual', PAGE),
      'a rare word': await search('needle', NEEDLES),
      'an absent word': await search('zebra', 0),
      'one value': await search('order:order-4242', 1),
      'two fields': await search('from:seller kind:offer', PAGE),
      'a sender and a rare word': await search('from:reporter needle', NEEDLES),
      'two common fields that never meet': await search('from:seller kind:bid', 0),
      'a page of threads': await find(),
      'a common word in turns': await find('usual'),
      'a rare word in turns': await find('needle'),
    };
  });
  for (const key of medians.keys) {
    yield compared(`Store: ${key}`, [medians(large, key), medians(small, key)], 'ms', atMost(2));
  }
}

export const history: Benchmark = async function* (bench) {
  const histories: [History, History] = [fill(bench, MESSAGES), fill(bench, MESSAGES / 100)];
  yield measured('The larger database', statSync(histories[0].workspace.database).size / 2 ** 20, 'MB');
  yield* inStore(bench, histories);
  yield* inWindow(bench, histories);
};
