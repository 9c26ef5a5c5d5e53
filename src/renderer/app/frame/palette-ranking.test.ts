import { expect, test } from 'vitest';
import { rankEntries } from './palette-ranking.ts';

const entries = [
  { title: 'Restart the host, stopping all agents', group: 'File' },
  { title: 'Restart the selected agent', group: 'Agents' },
  { title: 'Start the selected agent', group: 'Agents' },
  { title: 'Stop all agents', group: 'Agents' },
  { title: 'Secrets…', group: 'Agents', keywords: ['key'] },
  { title: 'Keyboard shortcuts', group: 'Help' },
];

test.each([
  ['stop all', ['Stop all agents', 'Restart the host, stopping all agents']],
  [' ALL  stop', ['Stop all agents', 'Restart the host, stopping all agents']],
  ['start the selected', ['Start the selected agent', 'Restart the selected agent']],
  ['key', ['Keyboard shortcuts', 'Secrets…']],
  ['', entries.map(({ title }) => title)],
])('"%s" lists the closest title first', (query, titles) => {
  expect(rankEntries(entries, query).map(({ title }) => title)).toEqual(titles);
});
