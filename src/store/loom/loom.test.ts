import { expect, onTestFinished, test } from 'vitest';
import { openDatabase } from '../database.ts';
import { SqlLoomStore } from './index.ts';
import { SpanStore } from './spans.ts';
import { ThreadBuilder } from './test-support/thread-builder.ts';

function open(...builders: ThreadBuilder[]) {
  const database = openDatabase(':memory:');
  onTestFinished(() => void database.close());
  const loom = new SqlLoomStore(database);
  for (const { entries } of builders) loom.append(entries);
  const find = (filter = {}) => loom.find({ limit: 50, running: [], ...filter }).rows;
  return { database, loom, find, titles: (filter = {}) => find(filter).map(({ thread }) => thread.title) };
}

test('entries come back as they went in, by path, by entity and by page', () => {
  const root = new ThreadBuilder().intent('Count').turn();
  const fork = root.fork().intent('Again').turn().end();
  root.turn().end();
  const { loom } = open(root);
  expect(loom.list({})).toEqual(root.entries);
  expect(loom.list({ entityId: fork.id })).toEqual(root.entries.slice(4, 9));
  expect(loom.list({ after: root.entries[1].id, limit: 2 })).toEqual(root.entries.slice(2, 4));
  expect(loom.path(root.entries[8].id)).toEqual(root.entries.slice(0, 9));
  expect(loom.path('nothing')).toEqual([]);
});

test('a batch that repeats an id or lacks a parent stores nothing, and no entry can be changed', () => {
  const first = new ThreadBuilder().intent('First');
  const { loom, database } = open(first);
  const second = new ThreadBuilder().intent('Second');
  expect(() => loom.append([...second.entries, first.entries[1]])).toThrow(/never changes/);
  expect(() => loom.append([second.entries[0], { ...second.entries[1], parentId: 'gone' }])).toThrow(
    /"gone"/,
  );
  expect(() => database.exec("UPDATE loom_entries SET body = '{}'")).toThrow(/append-only/);
  expect(() => database.exec('DELETE FROM loom_entries')).toThrow(/append-only/);
  expect(loom.list({})).toEqual(first.entries);
});

test('a shared start is counted once, and a turn with no price is counted as such', () => {
  const root = new ThreadBuilder({ agent: 'Buyer' }).intent('Haggle').turn({ provider: 'openai', cost: 0.5 });
  root.fork().turn({ provider: 'custom' }).end();
  root.turn().end();
  const { loom, find } = open(root);
  const totals = { turns: 3, prompt: 300, cost: 0.5, priced: 1, unpriced: 1 };
  expect(find()).toMatchObject([{ thread: { ...totals, id: root.id, forks: 1, status: 'completed' } }]);
  expect(loom.spend(root.entries[2].at)).toMatchObject([{ agent: 'Buyer', all: totals }]);
  expect(loom.spend(0)[0].today.turns).toBe(0);
});

test('history is found by text, agent, status, gate, date and bookmark', () => {
  const old = new ThreadBuilder({ agent: 'Buyer', at: 1000 }).intent('Old');
  old.turn({ gate: 'read_text', args: { path: 'a\nledger.csv' }, value: 'Crème brûlée 東京都' }).end();
  const recent = new ThreadBuilder({ agent: 'Seller', at: 9000 }).intent('New').turn({ gate: 'read' });
  const { loom, find, titles } = open(old, recent);
  loom.mark(recent.turnId, { bookmarked: true });

  expect(titles()).toEqual(['New', 'Old']);
  for (const text of ['creme', 'BRÛL', 'ledger', '"crème brûlée"', '京都'])
    expect(find({ text }), text).toMatchObject([{ hit: { id: old.turnId } }]);
  for (const text of ['"brûlée crème"', 'NEAR(', '*', 'text:', '\0'])
    expect(find({ text }), text).toEqual([]);
  expect(titles({ agent: 'Buyer' })).toEqual(['Old']);
  expect(titles({ status: 'unfinished' })).toEqual(['New']);
  expect(titles({ status: 'unfinished', running: [recent.id] })).toEqual([]);
  expect(titles({ status: 'running', running: [recent.id] })).toEqual(['New']);
  expect(titles({ gate: 'read' })).toEqual(['New']);
  expect(titles({ since: 5000 })).toEqual(['New']);
  expect(titles({ until: 5000, text: 'creme' })).toEqual(['Old']);
  expect(find({ bookmarked: true })).toMatchObject([{ hit: { id: recent.turnId } }]);
  expect(titles({ bookmarked: true, gate: 'read_text' })).toEqual([]);
});

test('a reward and a bookmark change apart from each other', () => {
  const root = new ThreadBuilder().intent('Mark').turn();
  const { loom } = open(root);
  loom.reward(root.turnId, 0);
  loom.mark(root.turnId, { bookmarked: true });
  expect(loom.rewards([root.turnId, 'other'])).toEqual({ [root.turnId]: 0 });
  loom.mark(root.turnId, { reward: null });
  expect(loom.marks(root.id)).toEqual({ [root.turnId]: { bookmarked: true } });
});

test("a message's trace leads to the turns of the run that it began", () => {
  const root = new ThreadBuilder().intent('One', 'trace-1').turn({ text: 'first' }).end();
  root.intent('Two', 'trace-2').turn({ text: 'second' }).end();
  expect(open(root).loom.causedBy('trace-1')).toMatchObject([
    { threadId: root.id, line: 'first', ending: 'completed' },
  ]);
});

test('a turn takes about a kilobyte, its search index included', () => {
  const root = new ThreadBuilder().intent('Echo');
  for (let n = 0; n < 2000; n++) root.turn({ args: { text: `step ${n}` }, value: `step ${n}` });
  const { database, find } = open();
  const empty = database.serialize().length;
  new SqlLoomStore(database).append(root.entries);
  expect(find({ text: 'step 1999' })).toHaveLength(1);
  expect((database.serialize().length - empty) / 2000).toBeLessThan(1024);
});

test('pasted text is found, signs and all, and so is a pasted id', () => {
  const product = new ThreadBuilder().intent('what is 6 * 7 ?').turn({ args: { path: 'C:\\new\\a.txt' } });
  const sum = new ThreadBuilder()
    .intent('what is 6 + 7 ?')
    .turn({ text: 'José => 🙂', value: { total: 13 } });
  const { titles, find } = open(product, sum);
  const pasted = ['what is 6 * 7 ?', '*', 'C:\\new\\a.txt', '{"path": "C:\\\\new\\\\a.txt"}', product.id];
  for (const text of pasted) expect(titles({ text }), text).toEqual(['what is 6 * 7 ?']);
  for (const text of ['=> 🙂', 'Jos\\u00e9', '"total": 13', ` ${sum.turnId} `])
    expect(find({ text }), text).toMatchObject([{ hit: { id: sum.turnId } }]);
  expect(titles({ text: '6 / 7' })).toEqual([]);
  expect(find({ text: '"' })).toEqual(find());
});

test('totals say how many turns have estimated tokens', () => {
  const root = new ThreadBuilder().intent('Count').turn().turn();
  root.entries.at(-2).reply.estimated = true;
  const { loom } = open(root);
  for (const totals of [loom.threadOf(root.id), loom.spend()[0].all])
    expect(totals).toMatchObject({ turns: 2, estimated: 1 });
});

test('the text index leaves no free pages behind as it grows', () => {
  const { database, loom, find } = open();
  const freePages = Array.from({ length: 40 }, (_, thread) => {
    const words = Array.from({ length: 2000 }, (_, at) => `w${thread}x${at}`);
    loom.append(new ThreadBuilder().intent(words.join(' ')).entries);
    find();
    return database.pragma('freelist_count', { simple: true });
  });
  expect(Math.max(...freePages)).toBe(0);
});

test('a span that is dropped takes its link with it, and leaves its turn', () => {
  const thread = new ThreadBuilder().intent('Count').turn();
  const { database, loom } = open(thread);
  const spans = new SpanStore(database, 2);
  for (const id of ['a', 'b', 'c']) {
    spans.add([{ trace: 't', id, agent: 'Counter', kind: 'model', name: 'chat', at: 1 }]);
    spans.link({ trace: 't', span: id, turnId: thread.turnId });
  }
  expect(spans.latest('Counter', 10).links.map(({ span }) => span)).toEqual(['b', 'c']);
  expect(loom.list({})).toEqual(thread.entries);
});

test("an entry's unmasked form goes only to the agent whose thread it is in", () => {
  const { loom } = open();
  const threads = [
    new ThreadBuilder({ agent: 'Keeper' }).intent('Mine'),
    new ThreadBuilder().intent('A cast'),
  ];
  const ids = threads.map(({ entries }) => {
    loom.append(entries, { exact: { [entries[1].id]: Buffer.from('sealed') } });
    return entries[1].id;
  });
  const given = (agent) => loom.exact(ids, agent).map(({ id }) => id);
  expect(['Keeper', '', 'Other'].map(given)).toEqual([[ids[0]], [ids[1]], []]);
});
