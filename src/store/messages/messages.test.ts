import * as fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { readAsking } from '../../model/asking/wire.ts';
import { pagesOf } from '../../model/messages/export.ts';
import { compileFilter } from '../../model/messages/filter.ts';
import { openDatabase } from '../database.ts';
import { MessageStore } from './index.ts';

function open() {
  const database = openDatabase(':memory:');
  onTestFinished(() => database.close());
  const store = new MessageStore(database);
  function append(lines, { at = 1000, ...options } = {}) {
    const text = lines
      .map(([remote_addr, content]) => `${JSON.stringify({ remote_addr, content })}\n`)
      .join('');
    const envelopes = Buffer.from(text);
    const arrivals = [{ at, bytes: envelopes.length }];
    store.append({
      envelopes,
      arrivals,
      names: new Map([['a:1', 'Seller']]),
      secrets: [],
      historyBytes: 1e9,
      ...options,
    });
  }
  async function all(query) {
    const pages = await Array.fromAsync(pagesOf(async (each) => store.page(each), query));
    return (query.from === 'oldest' ? pages : pages.reverse()).flat();
  }
  return { database, store, append, all };
}

const numbered = (count, address = 'a:1') =>
  Array.from({ length: count }, (_, n) => [address, `{"n": ${n}}`]);

test('the index finds exactly what the filter matches, from either end and within any bounds', async () => {
  const { store, append, all } = open();
  const rare = fc.constantFrom(
    '"offer"',
    '"caf\\u00e9 Noir"',
    '"ÉTÉ—x"',
    '"東京都"',
    '"a\\nb_c"',
    '10.0',
    '-10',
    '1e-05',
    '1e3',
    '1.5E+3',
    '1500',
    '1.000e3',
    '10e2',
    '0e0',
    '0.005',
    '12345678901234567891',
    '"Error: disk full"',
    '"C:\\\\new\\\\table.txt user:42"',
    '0.5',
    '["offer"]',
    '{"kind": "bid"}',
    'null',
    '"!?"',
    '"10"',
  );
  const value = fc.oneof({ weight: 12, arbitrary: fc.constant('"tick"') }, { weight: 1, arbitrary: rare });
  const line = fc.tuple(
    fc.constantFrom('a:1', 'b:2', 'c:3'),
    value.map((text) => `{"_version": "1", "_payload": {"kind": ${text}}, "_type": {}}`),
  );
  for (const [at, lines] of [
    ...(await fc.sample(fc.array(line, { minLength: 1, maxLength: 150, size: 'max' }), {
      seed: 1,
      numRuns: 40,
    })),
  ].entries()) {
    append(lines, { at });
  }
  const everything = await all({});
  expect(everything.length).toBe(store.history().count);
  const terms = [
    'from:seller',
    'from:b:2',
    'from:sel*',
    'kind:offer',
    'kind:bid',
    'kind.kind:bid',
    'kind[]:offer',
    'kind:off*',
    'CAFÉ',
    'noi',
    'été',
    '京都',
    'b_c',
    '"a\\nb"',
    '*oir',
    'kind:10',
    'kind:1000',
    'kind:0',
    'kind:1500.0',
    'kind:15e2',
    'kind:5e-3',
    'kind:12345678901234567891',
    'kind[0]:offer',
    'Error: disk full',
    'C:\\new\\table.txt',
    'user:42',
    '#700',
    'kind:10.00',
    'kind:-10',
    'kind:0.00001',
    'kind:1e1',
    'kind:0.50',
    'kind:>1',
    'kind:null',
    'kind:"!?"',
    '!?',
    '-tick',
  ];
  for (const filter of terms) {
    const expected = everything.filter(compileFilter(filter));
    expect(expected.length, filter).toBeGreaterThan(0);
    expect(await all({ filter }), filter).toEqual(expected);
  }
  const query = fc.record({
    filter: fc.subarray(terms, { maxLength: 2 }).map((some) => some.join(' ')),
    from: fc.constantFrom('newest', 'oldest'),
    limit: fc.integer({ min: 3, max: 300 }),
    after: fc.nat(1000),
    before: fc.integer({ min: 1000, max: everything.length + 9 }),
    until: fc.integer({ min: 10, max: 45 }),
  });
  const property = fc.property(query, async (asked) => {
    const within = everything.filter(
      ({ id, at }) => id > asked.after && id < asked.before && at <= asked.until,
    );
    expect(await all(asked)).toEqual(within.filter(compileFilter(asked.filter)));
  });
  await fc.assert(property, { seed: 2, numRuns: 150 });
});

test('a name that comes late reaches what was stored, and the index', async () => {
  const { store, append, all } = open();
  append(numbered(10, 'b:2'), { at: 1 });
  append(numbered(100, 'b:2'), { at: 2 });
  append(numbered(1000), { at: 3 });
  expect(store.rename('b:2', 'Buyer', 2)).toBe(true);
  expect(await all({ filter: 'from:buyer' })).toHaveLength(100);
  expect(store.get(10).sender).toBe('b:2');
  expect(store.history().revision).toBe(1);
});

test('past the limit the oldest go first, are counted, and leave the index', async () => {
  const { database, store, append, all } = open();
  for (let round = 0; round < 10; round++) append(numbered(500), { historyBytes: 100_000 });
  const { firstId, lastId, count, pruned, bytes } = store.history();
  expect(bytes).toBeLessThanOrEqual(100_000);
  expect(bytes).toBeGreaterThan(90_000);
  expect({ lastId, firstId, count }).toEqual({ lastId: 5000, firstId: pruned + 1, count: 5000 - pruned });
  expect((await all({ filter: 'n:499' })).map(({ id }) => id)).toEqual([4500, 5000]);
  expect(database.prepare('SELECT min(rowid) FROM message_words').pluck().get()).toBe(firstId);
});

test('times never fall, even when the clock does', () => {
  const { store, append } = open();
  append(numbered(1), { at: 50 });
  append(numbered(1), { at: 20 });
  expect(store.page({ since: 50 }).messages.map(({ at }) => at)).toEqual([50, 50]);
});

test('a secret that an answer streams in pieces is masked, and other streams stay as they are', async () => {
  const { append, all } = open();
  const piece = (id, text) => ['a:1', JSON.stringify({ kind: 'conclave.text', id, text })];
  const secrets = ['made-up-key-4242'];
  append([piece('q1', 'It is made-'), piece('q2', 'It is made-'), piece('q1', 'up-k')], { secrets });
  append([piece('q2', 'to-order.'), piece('q1', 'ey-4242, I think.')], { secrets });
  const pieces = (await all({ from: 'oldest' })).map(({ content }) => readAsking(content) as any);
  const streamed = (id) => pieces.flatMap((each) => (each.id === id ? each.text : [])).join('');
  expect([streamed('q1'), streamed('q2')]).toEqual(['It is [secret], I think.', 'It is made-to-order.']);
});

test('messages that share a row read back as they came, from any id', async () => {
  const { database, store, append, all } = open();
  const contents = [
    '',
    'two\nlines',
    'é\0',
    'x'.repeat(5000),
    ...numbered(150).map(([, content]) => content),
    '',
  ];
  const lines = contents.map((content, n) => [n === 100 ? 'b:2' : 'a:1', content]);
  append(lines.slice(0, 70));
  append(lines.slice(70));
  expect(database.prepare('SELECT count(*) FROM messages').pluck().get()).toBe(10);
  const read = ({ address, content }) => [address, content];
  expect((await all({ limit: 7 })).map(read)).toEqual(lines);
  expect(lines.map((_, n) => read(store.get(n + 1)))).toEqual(lines);
  expect(store.get(lines.length + 1)).toBeUndefined();

  const sizeOf = (some) => some.reduce((sum, content) => sum + Buffer.byteLength(content) + 96, 0);
  expect(store.history().bytes).toBe(sizeOf(contents));
  store.prune(0);
  expect(store.history()).toMatchObject({ firstId: 129, firstAt: 1000, bytes: sizeOf(contents.slice(128)) });
  expect(store.get(128)).toBeUndefined();
});

test('text is found across a comma, though the index takes a repeated field only once', async () => {
  const { append, all } = open();
  const says = (name) => ['a:1', `{"text": "Well, ${name}, come in", "kind": "greeting"}`];
  append([says('Ann'), says('Bob'), ...numbered(1000)]);
  for (const filter of ['"well, bob, come"', '"bob, co"', 'text:"well, bob, come in"', 'bob kind:greeting'])
    expect(
      (await all({ filter })).map(({ id }) => id),
      filter,
    ).toEqual([2]);
});
