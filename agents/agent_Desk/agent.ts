// The front of a support desk. Try: conclave ask Desk "I was charged twice for order 1042"
import { createAgent } from 'conclave';
import { agentGate, answerWith, cantrip, configuredLlm, gate } from 'conclave/engine';
import { z } from 'zod';
import { script } from './script.ts';

const articles = {
  shipping:
    'Orders leave within a day, and arrive 3 to 5 working days later. Tracking is in the dispatch email.',
  technical: 'Hold the power button for ten seconds to reset a lamp. Every lamp has a two-year warranty.',
};

const readHelp = gate({
  name: 'read_help',
  description: 'Read the help article on a topic.',
  input: z.object({ topic: z.enum(['shipping', 'technical']).describe('What the customer needs help with') }),
  run: ({ topic }) => articles[topic],
});

const askBilling = agentGate({
  agent: 'Billing',
  name: 'ask_billing',
  description: 'Ask the billing team to look into a charge or a refund. Give it the order number.',
});

const desk = cantrip({
  name: 'desk',
  llm: configuredLlm({ fallback: script }),
  identity: {
    system: `You are the support desk of Lumen, a shop that sells lamps. Each ticket starts with its category.

Pass anything about charges or refunds to ask_billing, and ask for the order number if you lack it. For shipping and technical questions, use read_help.

Answer in two or three friendly sentences. Promise nothing that a tool has not confirmed.`,
  },
  circle: { gates: [readHelp, askBilling, 'done'], wards: { maxTurns: 8 } },
});
const reply = answerWith(desk);

const Sorted = z.object({ category: z.string() });

const agent = createAgent({ name: 'Desk' });

agent.answer({ schema: z.string() }, async function handleTicket(ticket, context) {
  const { category } = Sorted.parse(await context.ask('Triage', ticket));
  return reply(`[${category}] ${ticket}`, context);
});

await agent.run();
