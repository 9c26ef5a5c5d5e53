import { readdirSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';

const printed = {
  '01-query.ts': ['Model: scripted', 'not asked me anything'],
  '02-gate.ts': ['In stock: 12', 'unknown_item', 'bad_arguments'],
  '03-circle.ts': ['done_required', 'ward_required', 'Answer: Welcome'],
  '04-cantrip.ts': ['pleased about delivery (turns: 1', 'upset about quality (turns: 2'],
  '05-wards.ts': [
    '{"maxTurns":3,"maxTokens":200000,"requireDone":true}',
    'Stopped by maxTurns after 3 turns',
  ],
  '06-medium.ts': ['conversation: 295 (turns: 4)', 'code: 295 (turns: 1)'],
  '07-full-agent.ts': ['no such file', 'outside the write scope', '+++ b/reports/total.txt', 'Total: 1540'],
  '08-folding.ts': ['[Folded: turns 1-3]', 'Turns in the loom: 7'],
  '09-composition.ts': ['"value":"chair"', '"value":"lamp"', 'Entities in the loom: 4'],
  '10-loom.ts': ['Original: The lamp', 'declined: Please try another card', 'Charges made: 1', 'reward 1'],
  '11-persistent-entity.ts': ['{"lamp":2,"desk":1}', 'Units after resuming: 3'],
  '12-familiar.ts': [
    '2 order files, with desks in 2 rows',
    'orders/north.csv and orders/south.csv',
    'Turns on disk: 4',
  ],
};

test.each(readdirSync(import.meta.dirname).filter((name) => /^\d/.test(name)))('%s', async (name) => {
  vi.stubEnv('OPENAI_MODEL', undefined);
  const log = vi.spyOn(console, 'log').mockImplementation(() => {});
  onTestFinished(() => log.mockRestore());
  await import(/* @vite-ignore */ `./${name}`);
  for (const text of printed[name]) expect(log.mock.calls.join('\n')).toContain(text);
});
