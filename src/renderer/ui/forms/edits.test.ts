import { expect, test } from 'vitest';
import { rebaseEdits } from './edits.ts';

const edit = (base, value) => ({ base, value });

test('a change elsewhere to another field is no conflict', () => {
  expect(rebaseEdits({ args: '', port: '2' }, { args: edit('', '-v') })).toEqual({
    edits: { args: edit('', '-v') },
    conflicts: [],
  });
});

test('a field changed on both sides is a conflict that keeps what the user typed', () => {
  expect(rebaseEdits({ args: '-q' }, { args: edit('', '-v') })).toEqual({
    edits: { args: edit('', '-v') },
    conflicts: ['args'],
  });
});

test('the same change on both sides leaves nothing to save', () => {
  expect(rebaseEdits({ args: '-v' }, { args: edit('', '-v') })).toEqual({ edits: {}, conflicts: [] });
});

test("the form's own save does not conflict with what was typed during it", () => {
  const typedOn = { text: { base: 'r1', sent: 'ab', value: 'abc' } };
  const { edits, conflicts } = rebaseEdits({ text: 'ab' }, typedOn, { revision: 'r2' });
  expect(conflicts).toEqual([]);
  expect(edits.text).toMatchObject({ base: 'r2', value: 'abc' });
  expect(rebaseEdits({ text: 'other' }, typedOn, { revision: 'r3' }).conflicts).toEqual(['text']);
});

test('a field that can be merged takes both changes, unless they clash', () => {
  const merge = {
    list: (base, mine, theirs) => (theirs.startsWith(base) ? theirs + mine.slice(base.length) : undefined),
  };
  expect(rebaseEdits({ list: 'ab' }, { list: edit('a', 'ac') }, { merge })).toEqual({
    edits: { list: edit('ab', 'abc') },
    conflicts: [],
  });
  expect(rebaseEdits({ list: 'x' }, { list: edit('a', 'ac') }, { merge }).conflicts).toEqual(['list']);
});
