import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseExact } from '../../base/exact-json.ts';
import { csvCell, formatMessages } from './export.ts';
import { compileFilter, formatTerm, parseFilter } from './filter.ts';
import { payloadText, previewOf, readablePayload, readPayload } from './payload.ts';

const wrap = (payload) => `{"_version": "1.3.0", "_payload": ${payload}, "_type": {"kind": "str"}}`;
const message = {
  sender: 'Seller#2',
  address: '127.0.0.1:5000',
  handling: ['held'],
  content: wrap(
    '{"kind": "Offer", "from": "s-1", "price": 10.0, "order": {"items": [{"sku": "a b"}], "paid": false}, "tags": ["x"], "text": "caf\\u00e9\\nhttp://shop 東京都", "rate": NaN}',
  ),
};

test.each([
  '',
  'from:seller kind:offer',
  'from:Seller#2',
  'from:127.0.0.1:5000',
  'from:s-1',
  'price:10',
  'price:10.00 price:>9 price:<=10',
  'sku:"a b" order.items[].sku:a*',
  'paid:false tags[]:x order:',
  'CAFÉ off http://shop',
  '*ffer',
  '京都',
  '-kind:bid -nothing -is:injected is:held',
  '"caf',
  'rate:NaN',
])('%j matches', (filter) => expect(compileFilter(filter)(message)).toBe(true));

test.each([
  'from:sell',
  'kind:off',
  'ffer',
  'price:>10',
  'price:1',
  'str',
  '_version',
  '.from:seller',
  'tags:x',
  'missing:',
  '-offer',
  'kind:"off*"',
])('%j does not', (filter) => expect(compileFilter(filter)(message)).toBe(false));

test.each([
  ['Error: disk full', '{"text": "Error: disk full"}', true],
  ['from:seller Error: disk full', '{"text": "Error: disk full"}', true],
  ['Error: disk full', '{"text": "The disk is full"}', false],
  ['error: disk', '{"error": 5, "text": "disk"}', true],
  ['C:\\new\\table.txt', '{"path": "C:\\\\new\\\\table.txt"}', true],
  ['"C:\\new\\table.txt"', '{"path": "C:\\\\new\\\\table.txt"}', true],
  ['path:"C:\\new"', '{"path": "C:\\\\new"}', true],
  ['C:\\new\\table.txt', 'saved C:\\new\\table.txt', true],
  ['Jos\\u00e9', '{"name": "José"}', true],
  ['user:42', '{"key": "user:42"}', true],
  ['user:42', '{"key": "user:421"}', false],
  ['kind:offer', '{"kind": "note", "text": "try kind:offer"}', false],
  ['failed code:7', '{"code": 5, "text": "failed code:7"}', true],
  ['rm -rf build', '{"run": "rm -rf build"}', true],
  ['build -rf', '{"run": "rm -rf build"}', false],
  ['-error:', '{"text": "error: none"}', true],
  ['the cause is: none', '"the cause is: none"', true],
  ['{"kind":"offer","n":1}', '{"kind": "offer", "n": 1}', true],
  ['big:12345678901234567891', '{"big": 12345678901234567891}', true],
  ['big:12345678901234567891', '{"big": 12345678901234567892}', false],
  ['big:>12345678901234567891', '{"big": 12345678901234567892}', true],
  ['big:<-12345678901234567891', '{"big": -12345678901234567892}', true],
  ['v:1000', '{"v": 1e3}', true],
  ['v:1E3 v:>=1000 v:<1000.5', '{"v": 1000.0}', true],
  ['v:"10" v:1*', '{"v": 10.0}', true],
  ['v:"1000" v:10*', '{"v": 1e3}', true],
  ['v:"12345678901234567000"', '{"v": 12345678901234567891}', false],
  ['v:0', '{"v": -0.0}', true],
  ['rawjson:', '{"v": 1.0, "rawjson2": 1}', false],
  ['items[0].sku:a1', '{"items": [{"sku": "a1"}]}', true],
  ['items[1].sku:a1', '{"items": [{"sku": "a1"}, {"sku": "b2"}]}', false],
  ['[1]["unit price"]:3', '[0, {"unit price": 3}]', true],
  ['#7', '"seventh"', true],
  ['#8', '"see #8"', true],
  ['#8', '"seventh"', false],
])('%s on message 7, %s: %s', (filter, payload, expected) => {
  expect(compileFilter(filter)({ ...message, id: 7, content: wrap(payload) })).toBe(expected);
});

test("Python's escapes are shown as letters, in JSON that means the same", () => {
  const sent = String.raw`{"name": "Jos\u00e9 \u6771\u4eac \ud83d\ude00", "kept": "\\u00e9\n\u0022\u001b\u202e\ud83d", "n": 1.0}`;
  const shown = readablePayload(wrap(sent));
  expect(shown).toBe(sent.replace(/Jos.*?"/, 'José 東京 😀"'));
  expect(JSON.parse(shown)).toEqual(JSON.parse(sent));
  expect(formatMessages([{ ...message, id: 1, at: 0, content: wrap(sent) }], 'csv')).toContain('José 東京');
  const bare = String.raw`C:\new\u1234`;
  expect([readablePayload(bare), previewOf(bare)]).toEqual([bare, bare]);
});

test('a mistake in a filter is named', () => {
  expect(() => compileFilter('is:hled')).toThrow('Did you mean "held"?');
  expect(() => compileFilter('price:>ten')).toThrow('needs a number after >');
});

test('a term made from any value matches that value, and no garbage crashes the parser', async () => {
  const property = fc.property(fc.oneof(fc.string(), fc.string({ unit: 'grapheme' })), (value) => {
    const sent = { ...message, content: wrap(JSON.stringify({ field: value })) };
    expect(parseFilter(formatTerm('field', value))).toHaveLength(1);
    expect(compileFilter(formatTerm('field', value))(sent)).toBe(true);
    expect(compileFilter(formatTerm('field', value, true))(sent)).toBe(false);
    try {
      compileFilter(value)({ ...message, content: value });
    } catch (error) {
      expect(error.code).toBe('bad_filter');
    }
  });
  await fc.assert(property, { seed: 8, numRuns: 500 });
});

test.each(['10.0', '"a, \\"_type\\": b"', '{"_type": 1, "a": {"_type": 2}}', '[1, 2]'])(
  'the payload %s is cut out as sent',
  (payload) => {
    expect(payloadText(wrap(payload))).toBe(payload);
  },
);

test('numbers keep their spelling, and what is not JSON stays text', () => {
  expect(JSON.stringify(readPayload(wrap('[10.0, 12345678901234567890, 1]'), parseExact))).toBe(
    '[10.0,12345678901234567890,1]',
  );
  expect(readPayload('['.repeat(2000))).toBe('['.repeat(2000));
  expect(previewOf('a\x1b[2J\nb')).toBe('a [2J b');
});

test.each(['=1+1', '+1', '-1', '@SUM(A1)', '\t=1', ' =1', '\r1', '＝1'])(
  'the cell %j is never a formula',
  (text) => {
    expect(csvCell(text)).toBe(`"'${text}"`);
  },
);
