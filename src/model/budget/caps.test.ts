import { expect, test, vi } from 'vitest';
import {
  BudgetSettings,
  dayAround,
  describeRefusals,
  formatMoney,
  noSpend,
  parseDollars,
  parseTokens,
  raisedCap,
  reachedCaps,
  refusalOf,
  warningOf,
} from './caps.ts';

const spent = (dollars, tokens = 0) => ({ ...noSpend, calls: 1, dollars, tokens });

test('an amount is read as people type it', () => {
  const typed = {
    5: 5,
    $5: 5,
    ' $ 5.00 ': 5,
    '5 usd': 5,
    '5$': 5,
    '0,50': 0.5,
    '0,500': 0.5,
    '.5': 0.5,
    0: 0,
    '1,000.50': 1000.5,
  };
  for (const [text, dollars] of Object.entries(typed)) expect(parseDollars(text), text).toBe(dollars);
  for (const text of ['-1', 'five', '€5', '1e3', '1,2,3', 'Infinity'])
    expect(() => parseDollars(text), text).toThrow('not an amount');
  expect(() => parseDollars('1,000')).toThrow('Write 1000 or 1.');
  expect(() => parseDollars('')).toThrow('in a shell leave out the $');
  expect(() => parseDollars('2000000')).toThrow('too much');
  expect(['0', '500,000', '500k', '1.5M'].map(parseTokens)).toEqual([0, 500_000, 500_000, 1_500_000]);
  for (const text of ['', '1.5', '-3', 'many']) expect(() => parseTokens(text), text).toThrow('not a number');
  expect([0, 0.00123, 0.5, 1234.567].map(formatMoney)).toEqual(['$0.00', '$0.00123', '$0.50', '$1,234.57']);
});

test('dollars stop every call, and tokens only those of unknown price', () => {
  const units = (spend, priced) =>
    reachedCaps([{ cap: { dollars: 1 }, spent: spend }], priced).map(({ unit }) => unit);
  const tenDimes = Array.from({ length: 10 }).reduce((sum: number) => sum + 0.1, 0);
  expect(units(spent(0.99, 199_999), false)).toEqual([]);
  expect(units(spent(tenDimes), true)).toEqual(['dollars']);
  expect(units(spent(1), false)).toEqual(['dollars']);
  expect(units(spent(0, 200_000), false)).toEqual(['tokens']);
  expect(units(spent(0, 200_000), true)).toEqual([]);
});

test('one raise always lets calls through again', () => {
  expect(raisedCap({ cap: { dollars: 5 }, spent: spent(5.2) })).toEqual({ dollars: 10 });
  expect(raisedCap({ cap: { dollars: 0 }, spent: noSpend })).toEqual({ dollars: 1 });
  expect(raisedCap({ cap: { dollars: 5, tokens: 100 }, spent: spent(0, 150) })).toEqual({
    dollars: 5,
    tokens: 200,
  });
  for (const dollars of [0, 0.001, 0.07, 5])
    for (const tokens of [undefined, 0, 1000])
      for (const spend of [
        noSpend,
        spent(0.14),
        spent(10),
        spent(37.5),
        spent(0, 2000),
        spent(0, 2e6),
        spent(9, 9e6),
      ])
        expect(
          reachedCaps([{ cap: raisedCap({ cap: { dollars, tokens }, spent: spend }), spent: spend }]),
        ).toEqual([]);
});

test('a new workspace has no cap, and warns at $5 or a million tokens', () => {
  const settings = BudgetSettings.parse({});
  expect(warningOf(settings, spent(4.99, 999_999))).toBeUndefined();
  expect(warningOf(settings, spent(5))).toBe(
    'The workspace has spent $5.00 on models today. It has no daily cap.',
  );
  expect(warningOf(settings, spent(0, 1e6))).toContain('1,000,000 tokens of unknown price');
  expect(warningOf({ ...settings, warnAt: null }, spent(500))).toBeUndefined();
});

test('a day runs from one local midnight to the next, also when the clocks change', () => {
  vi.stubEnv('TZ', 'America/New_York');
  expect(dayAround(Date.parse('2026-11-01T23:30-05:00'))).toEqual({
    from: Date.parse('2026-11-01T00:00-04:00'),
    to: Date.parse('2026-11-02T00:00-05:00'),
  });
});

test.each([
  [{ dollars: 1 }, 'Model calls are refused until midnight.', /^Wait until midnight/],
  [{ dollars: 0 }, 'Model calls are refused.', /^Raise it/],
  [{ dollars: 5, tokens: 10 }, 'Calls to models of unknown price are refused until midnight.', /^Wait/],
  [{ dollars: 5, tokens: 0 }, 'Calls to models of unknown price are refused.', /^Raise it/],
])('the cap %o says which calls it stops, and whether waiting helps', (cap, words, hint) => {
  const reached = reachedCaps([{ cap, spent: spent(1, 10) }]);
  expect(describeRefusals(reached)).toContain(words);
  expect(refusalOf(reached).hint).toMatch(hint);
});
