import { expect, test } from 'vitest';
import { project, set } from './test-support.ts';
import { keptChanges, promptOfTurn } from './turns.ts';

const LONG = 'Answer at length, and give your reasons.';
const team = project('P', {
  'a.py': `from agents import Agent\na = Agent(instructions="Be brief.")\nb = Agent(instructions="${LONG}")`,
});

test.each([['a'], [undefined]])(
  "a fork with a colleague's prompt changes its own agent, named %s",
  (name) => {
    const { changes } = keptChanges(
      team,
      { system: 'Be brief.', name },
      { system: LONG, model: { to: 'm' } },
    );
    expect(changes).toEqual([set('P/a.prompt', LONG), set('P/a.model', 'm')]);
  },
);

test('a change of white space is a change', () => {
  expect(keptChanges(team, { system: 'Be brief.' }, { system: 'Be\n\nbrief.' }).changes).toEqual([
    set('P/a.prompt', 'Be\n\nbrief.'),
  ]);
});

test("text that the source lacks is named, and means that a cantrip's prompt has changed", () => {
  const author = { system: 'Be brief. Never refund.' };
  expect(keptChanges(team, author, { system: 'Be kind. Never refund.' })).toEqual({
    changes: [set('P/a.prompt', 'Be kind.')],
    notes: [expect.stringContaining('"Never refund."')],
  });
  const desk = project('P', {
    'a.ts':
      "import { cantrip } from 'conclave/engine';\nconst a = cantrip({ identity: { system: 'Be brief.' } });",
  });
  expect(promptOfTurn(desk, author).isCurrent).toBe(false);
});
