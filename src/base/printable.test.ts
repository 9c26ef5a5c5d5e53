import { expect, test } from 'vitest';
import { printable } from './printable.ts';

test.each([
  ['\x1b[2Jgone\x07', '\\x1b[2Jgone\\x07'],
  ['safe\rrm -r', 'safe\\x0drm -r'],
  ['\x9b31m', '\\x9b31m'],
  ['a\u202egnp.exe', 'a\\u202egnp.exe'],
  ['one\r\n\ttwo שלום 👩‍💻', 'one\n\ttwo שלום 👩‍💻'],
])('%j is shown as %j', (text, shown) => expect(printable(text)).toBe(shown));
