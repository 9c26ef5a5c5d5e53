// Looks into charges, and refunds one if you allow it. Try: conclave ask Billing "Order 1042 was charged twice"
import { createAgent } from 'conclave';
import { answerWith, cantrip, configuredLlm, GateError, gate } from 'conclave/engine';
import { z } from 'zod';
import { script } from './script.ts';

// The orders are made up, and a refund moves no money.
const orders = new Map([
  [1042, { item: 'Arc desk lamp', price: 59, charges: [59, 59] }],
  [1043, { item: 'Halo floor lamp', price: 140, charges: [140] }],
]);

const order = z.number().describe('The order number');

const findOrder = gate({
  name: 'find_order',
  description: 'Look up an order, with its price and each charge that was made for it.',
  input: z.object({ order }),
  run(input) {
    const found = orders.get(input.order);
    if (!found) throw new GateError('no_order', `There is no order ${input.order}.`);
    return found;
  },
});

const refund = gate({
  name: 'refund',
  description: "Pay money back to the customer's card.",
  input: z.object({ order, dollars: z.number().positive().describe('How much to pay back') }),
  // Each call waits until you allow or deny it, in the window or with `conclave approvals`.
  approval: true,
  run: (input) => ({ ...input, refunded: true }),
});

const billing = cantrip({
  name: 'billing',
  llm: configuredLlm({ fallback: script }),
  identity: {
    system: `You are the billing team of Lumen, a shop that sells lamps.

Always look the order up first. If its charges come to more than its price, refund the difference, and never more.

Say in one sentence what you found and what you did. If a refund is declined, say so.`,
  },
  circle: { gates: [findOrder, refund, 'done'], wards: { maxTurns: 6 } },
});

const agent = createAgent({ name: 'Billing' });

agent.answer(answerWith(billing));

await agent.run();
