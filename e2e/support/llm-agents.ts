import type { ScratchWorkspace } from './workspace.ts';

const support = `import { createAgent } from 'conclave';
import { answerWith, cantrip, configuredLlm, gate } from 'conclave/engine';
import { z } from 'zod';

const shop = 'Fern & Fig';

const openingHours = gate({
  name: 'opening_hours',
  description: 'When the shop is open.',
  input: z.object({}),
  run: () => 'Nine to five.',
});

const support = cantrip({
  name: 'support',
  llm: configuredLlm({ model: 'gpt-4o' }),
  identity: {
    system: \`You answer the customers of \${shop}, a plant shop.

Be warm and brief, and never promise a refund.

Look up opening_hours before you name a time.\`,
    temperature: 0.2,
  },
  circle: { gates: [openingHours, 'done'], wards: { maxTurns: 4 } },
});

const agent = createAgent({ name: 'Support' });
agent.answer(answerWith(support));
await agent.run();
`;

const orders = `from agents import Agent, Runner, function_tool

ORDERS = {"1042": "shipped on Monday"}


@function_tool
def look_up_order(number: str) -> str:
    """Tells where an order is."""
    return ORDERS.get(number, "no such order")


@function_tool
def refund(number: str) -> str:
    """Refunds an order."""
    return f"Refunded {number}."


billing = Agent(name="Billing", instructions="You settle refunds.", model="gpt-4o", tools=[refund])
tracker = Agent(
    name="Tracker",
    instructions="You track orders.\\n\\nBe warm and brief, and never guess a date.\\n\\nAlways quote the order's number.",
    model="gpt-4o-mini",
    tools=[look_up_order],
    handoffs=[billing],
)

if __name__ == "__main__":
    print(Runner.run_sync(tracker, input()).final_output)
`;

/** Adds Support, a TypeScript cantrip, and Orders, a Python project that is only ever parsed. */
export function addLlmAgents(workspace: ScratchWorkspace) {
  workspace.write('agents/agent_Support/agent.ts', support);
  workspace.write('agents/agent_Orders/agent.py', orders);
  workspace.write('agents/agent_Orders/requirements.txt', 'openai-agents\n');
}
