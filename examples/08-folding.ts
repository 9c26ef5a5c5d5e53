// Folding puts a summary in place of old turns, in what the model sees. The loom keeps every one.
import { cantrip, configuredLlm, gate, scriptedLlm, z } from 'conclave/engine';

const sales = gate({
  name: 'sales',
  description: "One month's sales, in dollars.",
  input: z.object({ month: z.number().int().min(1).max(6).describe('1 is January') }),
  run: ({ month }) => 900 + month * 100,
});

const months = [1, 2, 3, 4, 5, 6].map((month) => ({ calls: [{ gate: 'sales', args: { month } }] }));

const analyst = cantrip({
  llm: configuredLlm({ fallback: scriptedLlm([...months, { done: 'Sales grew by $100 every month.' }]) }),
  identity: { system: 'You are an analyst. Look at one month in each turn.' },
  circle: { gates: [sales, 'done'], wards: { maxTurns: 10 } },
  // Left alone, it folds at 80% of the model's window.
  folding: { afterTurns: 4 },
});

const run = analyst.cast('What is the trend from January to June?');
for await (const event of run) if (event.type === 'fold') console.log(event.summary);
console.log(await run.answer());
console.log(`Turns in the loom: ${(await run.thread()).length}`);
