import { expect, test } from 'vitest';
import { directoryOf } from './addressing.ts';
import { summarize } from './summary.ts';

const summary = (content) => summarize({ id: 1, at: 0, address: '127.0.0.1:1', sender: 'Buyer', content });

test.each([
  ['{"from":"Buyer","seal":{"at":1},"kind":"bid","price":54.0}', 'bid', 'price:54.0 seal:{at:1}'],
  ['{"from":"Impostor","op":"coin"}', 'coin', 'from:Impostor'],
  [
    '{"a":"10","b":"null","c":null,"d e":"x\\ny","f":[1,"z"]}',
    undefined,
    'a:"10" b:"null" c:null "d e":"x y" f:[1 z]',
  ],
  ['{"kind":"two words","n":12345678901234567890}', undefined, 'kind:"two words" n:12345678901234567890'],
  [
    '{"nonce":"c9c2a64c-492b-46de-9c76-e3aa01b2c3d4","why":"the_offer_was_refused_for_being_late"}',
    undefined,
    'nonce:c9c2a6… why:the_offer_was_refused_for_being_late',
  ],
  ['{}', undefined, '{}'],
  ['10.0', undefined, '10.0'],
  ['plain text', undefined, 'plain text'],
])('%s is shown in brief', (content, kind, preview) => {
  const shown = summary(content);
  expect([shown.kind, shown.preview]).toEqual([kind, preview]);
});

test('a long payload is cut, and never folded with one that merely starts the same', () => {
  const { preview, likeness } = summary(JSON.stringify({ list: Array(9000).fill({ n: 1 }) }));
  expect([preview.length, preview.at(-1), likeness]).toEqual([200, '…', undefined]);
});

test('a recipient is found in a header, and by name, address or alias', () => {
  expect(summary('{"seal":{"to":"Seller@b779"}}').recipient).toBe('Seller@b779');
  expect(summary('{"to":null,"seal":{"to":"Seller"}}').recipient).toBeUndefined();
  const senderCalled = directoryOf([
    { sender: 'Seller', address: '127.0.0.1:2', alias: 'shop' },
    { sender: 'Impostor', address: '127.0.0.1:3', alias: 'Seller' },
  ]);
  const found = ['seller@b779', 'SHOP', '127.0.0.1:2', 'nobody'].map(senderCalled);
  expect(found).toEqual(['Seller', 'Seller', 'Seller', undefined]);
});

test('heartbeats are alike only if nothing but their counters differs', () => {
  const likenessOf = (fields) => summary(JSON.stringify({ kind: 'ping', ...fields })).likeness;
  expect(likenessOf({ n: 1, note: 'ok' })).toBe(likenessOf({ n: 2, note: 'ok' }));
  const news = [
    { note: 'ok' },
    { note: 'DISK FULL' },
    { status: 200 },
    { status: 500 },
    { at: 'a' },
    { at: 'b' },
  ];
  expect(new Set(news.map(likenessOf)).size).toBe(news.length);
});
