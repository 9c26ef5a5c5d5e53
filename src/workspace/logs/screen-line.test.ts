import { expect, test } from 'vitest';
import { asLeftOnScreen } from './screen-line.ts';

test.each([
  ["the terminal's own editing", 'hello thre\b \b\b \bere\r', 'hello there'],
  ['a deletion under readline', '> abcx\b\x1b[Kd\r', '> abcd'],
  ['an edit in the middle', 'helo wxorld\x1b[5D\x1b[1P\b\b\b\x1b[1@l', 'hello world'],
  ["Node's redraw", '\x1b[1G\x1b[0J> thre\x1b[1G\x1b[0J> the\x1b[6Gre', '> there'],
  ['a progress bar', '10% of a long job\r\x1b[32mdone\x1b[0m\r', 'done'],
  ['a backspace at the start', '\b\b😀x\b\by', 'yx'],
  ['tabs and colours', '\x1b[1ma\tb\x1b[0m', 'a\tb'],
])('%s is logged as it was left on the screen', (_, output, text) => {
  expect(asLeftOnScreen(output)).toBe(text);
});
