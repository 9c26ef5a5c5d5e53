import { expect, test } from 'vitest';
import { decodeExactly, decodeText, encodeLike, parseJson, placesInJson } from './text.ts';

const clean = '{\n"café": 1\n}\n';
const utf16 = (text) => Buffer.from(text, 'utf16le');

test.each([
  ['UTF-8', Buffer.from(clean)],
  ['a byte-order mark', Buffer.from(`\ufeff${clean}`)],
  ['CRLF', Buffer.from(clean.replaceAll('\n', '\r\n'))],
  ['CR', Buffer.from(clean.replaceAll('\n', '\r'))],
  ['UTF-16LE', utf16(`\ufeff${clean}`)],
  ['UTF-16BE', utf16(`\ufeff${clean}`).swap16()],
])('a file saved with %s reads like a clean one', (_, bytes) => {
  expect(decodeText(bytes, 'a.json')).toBe(clean);
});

test('a legacy encoding is refused at its line', () => {
  expect(() => decodeText(Buffer.from(clean, 'latin1'), 'a.json')).toThrow(
    'a.json:2: This is not valid UTF-8 text. Save the file as UTF-8.',
  );
});

test.each([
  ['UTF-16LE with no mark', utf16('{}')],
  ['UTF-16BE with no mark', utf16('{}').swap16()],
  ['UTF-16 that is cut short', utf16('\ufeff{}').subarray(0, 5)],
  ['a bad byte beside a real U+FFFD', Buffer.concat([Buffer.from('\ufffd'), Buffer.of(0xe9)])],
])('%s is refused, not misread', (_, bytes) => {
  expect(() => decodeText(bytes, 'a.json')).toThrow(/^a.json:1: .*Save the file as UTF-8/);
});

test('text that really holds U+FFFD is read, and is written back as it was saved', () => {
  const text = 'a \ufffd\r\n😀';
  const marked = `\ufeff${text}`;
  for (const bytes of [Buffer.from(text), Buffer.from(marked), utf16(marked), utf16(marked).swap16()]) {
    expect(decodeExactly(bytes, 'a')).toBe(text);
    expect(Buffer.from(encodeLike(bytes, text))).toEqual(bytes);
  }
});

test('malformed JSON names its line', () => {
  expect(() => parseJson('{\n"a": 1\n"b": 2}', 'a.json')).toThrow(
    'a.json:3: This is not valid JSON: comma expected.',
  );
  expect(() => parseJson('{"a": [1,', 'a.json')).toThrow('cut short');
});

test.each([
  ['{\n// note\n}', /:2: .*cannot hold comments/],
  ["{\n'a': 1}", /:2: .*double quotes/],
])('%j is refused in plain words', (text, message) => {
  expect(() => parseJson(text, 'f.json')).toThrow(message);
});

test('depth counts brackets outside strings only', () => {
  expect(parseJson(`["\\"${'['.repeat(500)}"]`, 'a.json')).toHaveLength(1);
  expect(() => parseJson('['.repeat(100_000), 'a.json')).toThrow('more than 200 levels');
});

test('a path is placed on the line of the value that counts', () => {
  const place = placesInJson('{\n"a": 1,\n"b": [\n{"c":\nnull}],\n"a": 2}', 'a.json');
  const paths = [['a'], ['b'], ['b', 0], ['b', 0, 'c'], ['absent']];
  expect(paths.map((path) => place(path).line)).toEqual([6, 3, 4, 5, 1]);
});
