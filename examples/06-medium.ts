// A medium is what the entity works in. The gates are the same here; what one turn can do with them is not.
import { cantrip, configuredLlm, gate, scriptedLlm, z } from 'conclave/engine';

const price = gate({
  name: 'price',
  description: 'The price of an item, in dollars.',
  input: z.object({ item: z.enum(['lamp', 'desk', 'chair']).describe('The item') }),
  run: ({ item }) => ({ lamp: 30, desk: 220, chair: 45 })[item],
});

const items = ['lamp', 'desk', 'chair'];
const scripts = {
  // Each gate is a tool, and the model does the sum in its head.
  conversation: [...items.map((item) => ({ calls: [{ gate: 'price', args: { item } }] })), { done: 295 }],
  // Each gate is a function, in JavaScript that runs in a sandbox.
  code: [{ code: `done(${JSON.stringify(items)}.reduce((sum, item) => sum + price(item), 0))` }],
};

for (const medium of ['conversation', 'code'] as const) {
  const run = cantrip({
    llm: configuredLlm({ fallback: scriptedLlm(scripts[medium]) }),
    circle: { medium, gates: [price, 'done'], wards: { maxTurns: 8 } },
  }).cast('What do a lamp, a desk and a chair cost together?');
  console.log(`${medium}: ${await run.answer()} (turns: ${(await run.result).turns})`);
}
