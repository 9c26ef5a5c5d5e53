import { expect, test } from 'vitest';
import { withField } from './compose-line.ts';

test.each([
  ['price', '{"order":{"Price":1.0},"n":2.0}', '{"order":{"Price":9},"n":2.0}'],
  ['price', '{}', '{"price":9}'],
  ['order.price', '{"order":{"id":1}}', '{"order":{"id":1,"price":9}}'],
  ['order.price', '{"cart":{"order":{}}}', '{"cart":{"order":{"price":9}}}'],
  ['order.price', '{"id":1}', '{"id":1,"order":{"price":9}}'],
  ['items[0].sku', '{"items":[{"sku":1},{"sku":2}]}', '{"items":[{"sku":9},{"sku":2}]}'],
  ['items[].sku', '{"items":[{},{}]}', '{"items":[{"sku":9},{"sku":9}]}'],
  ['[1]["unit price"]', '[0,{}]', '[0,{"unit price":9}]'],
  ['__proto__.x', '{}', '{"__proto__":{"x":9}}'],
  ['price', '{"price": 9}', '{"price": 9}'],
  ['items[2].sku', '{"items":[{}]}', undefined],
  ['order.price', '{"order":5}', undefined],
  ['price', '"only text"', undefined],
])('setting %s to 9 in %s gives %s', (field, content, expected) => {
  expect(withField(content, field, 9)).toBe(expected);
});
