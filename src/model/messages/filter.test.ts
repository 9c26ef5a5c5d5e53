import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseExact } from '../../base/exact-json.ts';
import { csvCell } from './export.ts';
import { compileFilter, formatTerm, parseFilter } from './filter.ts';
import { payloadText, previewOf, readPayload } from './payload.ts';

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
