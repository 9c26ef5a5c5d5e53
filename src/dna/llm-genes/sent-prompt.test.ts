import { expect, test } from 'vitest';
import { carryChange, matchPrompt } from './sent-prompt.ts';

const placeholders = ['{name}', '{day}'];
function carry(text, from, to) {
  const template = { text, placeholders };
  return carryChange(template, matchPrompt(template, from), from, to);
}

test.each([
  ['a plain prompt is replaced', 'Be kind.', 'Be kind.', 'Be "brief" \\ {x}.', 'Be "brief" \\ {x}.'],
  [
    'a value goes back to its placeholder',
    'Help {name} today.',
    'Help Ada today.',
    'Help Ada, in French.',
    'Help {name}, in French.',
  ],
  [
    'the same word elsewhere stays text',
    'Help {name} today.',
    'Help Ada today.',
    'Help Ada today. Ada is a name.',
    'Help {name} today. Ada is a name.',
  ],
  [
    'a value may move',
    'Greet {name}. Then keep every answer short.',
    'Greet Ada. Then keep every answer short.',
    'Then keep every answer short. Greet Ada.',
    'Then keep every answer short. Greet {name}.',
  ],
  [
    'a value may hold the text that follows it',
    'Help {name}.',
    'Help Dr. Lee.',
    'Serve Dr. Lee.',
    'Serve {name}.',
  ],
  [
    'placeholders may touch, and end the prompt',
    'For {name} {day}',
    'For Ada on Monday',
    'Only for Ada on Monday',
    'Only for {name} {day}',
  ],
  [
    "a framework's own text is left out",
    'Be kind.',
    'Rules.\n\nBe kind.\nUse tools.',
    'Rules.\n\nBe brief.\nUse tools.',
    'Be brief.',
  ],
  [
    'the space around a dedented prompt stays',
    '\n  Be\n  kind.\n',
    'Be\nkind.',
    'Be brief.',
    '\n  Be brief.\n',
  ],
])('%s', (_, text, from, to, kept) => {
  expect(carry(text, from, to)).toEqual({ text: kept, lost: [], isWithin: true });
});

test('what cannot be carried back is reported', () => {
  expect(carry('Help {name} today.', 'Help Ada today.', 'Help Adam today.')).toMatchObject({
    text: 'Help Adam today.',
    lost: ['{name}'],
  });
  expect(carry('Be kind.', 'Rules. Be kind.', 'Be brief.')).toMatchObject({
    text: 'Be brief.',
    isWithin: false,
  });
});

test('another prompt, or one with no text of its own, does not match', () => {
  expect(matchPrompt({ text: 'Help {name} today.', placeholders }, 'Help Ada tomorrow.')).toBeUndefined();
  expect(matchPrompt({ text: '{name}', placeholders }, 'Anything')).toBeUndefined();
});
