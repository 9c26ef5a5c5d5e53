const billing = `import json
import os
import urllib.request

PROMPT = """You sort the tickets of a shop. Answer with the team's name.

Tickets about a refund go to billing."""


def sort(ticket: str) -> str:
    messages = [{"role": "system", "content": PROMPT}, {"role": "user", "content": ticket}]
    request = urllib.request.Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        data=json.dumps({"model": "gpt-4o", "messages": messages}).encode(),
        headers={"Content-Type": "application/json", "Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]},
    )
    with urllib.request.urlopen(request) as response:
        return json.load(response)["choices"][0]["message"]["content"]
`;

const shipping = `import { createAgent } from 'conclave';
import { answerWith, cantrip, configuredLlm, gate } from 'conclave/engine';
import { z } from 'zod';

const pageCourier = gate({
  name: 'page_courier',
  description: 'Calls the courier.',
  input: z.object({}),
  run: () => 'Paged.',
});

const router = cantrip({
  name: 'router',
  llm: configuredLlm({ model: 'gpt-4o-mini' }),
  identity: { system: 'When a parcel is late, that is for shipping.\\n\\nUse page_courier if it is urgent.' },
  circle: { gates: [pageCourier, 'done'], wards: { maxTurns: 3 } },
});

const agent = createAgent({ name: 'Shipping' });
agent.answer(answerWith(router));
await agent.run();
`;

const tickets = Array.from({ length: 48 }, (_, at) =>
  at % 2 === 0 ? `I want a refund of order ${at},billing` : `Parcel ${at} has not come,shipping`,
);

/** A workspace's files for two unrelated parents, in Python and in TypeScript, that each fail half of an evaluation. */
export const ticketDesk: Record<string, string> = {
  'agents/agent_Billing/main.py': billing,
  'agents/agent_Billing/agent.json': JSON.stringify({ version: 1, serve: 'main:sort' }),
  'agents/agent_Shipping/agent.ts': shipping,
  'evals/tickets.csv': ['input,target', ...tickets].join('\n'),
  'evals/tickets.yaml': 'version: 1\nagent: Billing\ncases: tickets.csv\nscorers:\n  - { type: equals }\n',
};

/** The script of a model that knows where a ticket goes only if its prompt tells it. */
export function sortTicket({ messages }: { messages: { content: string }[] }): { text: string } {
  const [system = '', ticket = ''] = [messages[0]?.content, messages.at(-1)?.content];
  const [topic, team] = /refund/.test(ticket) ? ['refund', 'billing'] : ['parcel', 'shipping'];
  return { text: system.includes(topic) ? team : 'other' };
}
