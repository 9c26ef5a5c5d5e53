// The loom is the tree of every turn. Fork it to see what else might have happened, and reward the better thread.
import { cantrip, configuredLlm, gate, openLoom, scriptedLlm, z } from 'conclave/engine';

let charges = 0;
const charge = gate({
  name: 'charge',
  description: "Charge the customer's card.",
  input: z.object({ dollars: z.number().describe('The amount') }),
  run() {
    charges++;
    return 'accepted';
  },
});

const script = scriptedLlm(({ messages }) => {
  const last = messages.at(-1);
  if (last?.role !== 'tool') return { calls: [{ gate: 'charge', args: { dollars: 30 } }] };
  return { done: last.text === 'accepted' ? 'The lamp is on its way.' : 'Please try another card.' };
});

// Give it a file's name to keep it in SQLite.
const loom = openLoom();
const till = cantrip({
  llm: configuredLlm({ fallback: script }),
  circle: { gates: [charge, 'done'], wards: { maxTurns: 4 } },
  loom,
});

const run = till.cast('Charge $30 for a lamp, then tell the customer what happens next.');
console.log(`Original: ${await run.answer()}`);

const turn = (await run.thread()).find(({ observation }) => observation?.gates[0]?.gate === 'charge');
const record = turn?.observation?.gates[0];
if (!turn || !record) throw new Error('The model never charged the card, so there is nothing to vary.');

const fork = await till.fork(turn.id, { results: { [record.id]: 'declined' } });
console.log(`Had it been declined: ${await fork.proceed().answer()}`);
await fork.close();
console.log(`Charges made: ${charges}`);

for (const leaf of await loom.leaves()) await loom.reward(leaf.id, leaf.terminated ? 1 : 0);
for await (const line of loom.exportJsonl()) {
  const { id, parent_id, reward } = JSON.parse(line);
  console.log(`Turn ${id} follows ${parent_id}, reward ${reward}`);
}
