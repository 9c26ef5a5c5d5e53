/** What a generated agent is like. It answers `{op, n}` from one of two receivers, through one sender. */
export interface AgentDesign {
  language: 'typescript' | 'python';
  /** A slow agent takes 300 ms over each answer. */
  slow: boolean;
  /** `outbox` sends from a plain sender, which cannot report that it is done. */
  sender: 'event' | 'outbox';
  /** Puts the reply of the model at OPENAI_BASE_URL into each answer. */
  model: boolean;
  /** Puts a random id into each answer, and sends heartbeats. */
  noisy: boolean;
  factor: number;
}

export const mutations = ['drop the sender', 'drop a receiver', 'change a value', 'throw'] as const;
export type Mutation = (typeof mutations)[number];

export const probes = [
  { op: 'scale', n: 3 },
  { op: 'negate', n: 5 },
];

export function generateAgent(design: AgentDesign, mutation?: Mutation): Record<string, string> {
  const factor = design.factor + (mutation === 'change a value' ? 1 : 0);
  return design.language === 'python'
    ? { 'agent.py': python({ ...design, factor }, mutation), TRIGGERS: 'ok\n' }
    : { 'agent.ts': typescript({ ...design, factor }, mutation) };
}

const when = (holds: boolean, text: string) => (holds ? text : '');

function typescript({ slow, sender, model, noisy, factor }: AgentDesign, mutation?: Mutation): string {
  const receiver = (op: string, value: string) => `
agent.receive('idle --[${op}]--> idle', ({ content }) => {
  if (content.op !== '${op}') return null;
  ${when(mutation === 'throw' && op === 'negate', "throw new Error('planted');")}
  ${sender === 'event' ? `return stay('ok', ${value});` : `outbox.push(${value});`}
});`;
  const senders =
    sender === 'event'
      ? "agent.send('/all --[/all]--> /all', { onTriggers: ['ok'], useData: true }, answer);"
      : "agent.send('', () => (outbox.length > 0 ? answer(outbox.shift()) : null));";
  return `import { createAgent, stay } from 'conclave';
const agent = createAgent({ name: 'Generated', flow: { triggers: ['ok'] } });
const outbox = [];
agent.uploadStates(() => 'idle');
async function answer(value) {
  ${when(slow, 'await new Promise((resolve) => setTimeout(resolve, 300));')}
  const reply = { value${when(noisy, ', id: crypto.randomUUID()')} };
  ${when(
    model,
    `const response = await fetch(process.env.OPENAI_BASE_URL + '/chat/completions', {
    method: 'POST',
    headers: { authorization: 'Bearer ' + process.env.OPENAI_API_KEY, 'content-type': 'application/json' },
    body: JSON.stringify({ model: process.env.OPENAI_MODEL, messages: [{ role: 'user', content: 'Say ' + value }] }),
  });
  reply.text = (await response.json()).choices[0].message.content;`,
  )}
  return reply;
}
${receiver('scale', `content.n * ${factor}`)}
${when(mutation !== 'drop a receiver', receiver('negate', '-content.n'))}
${when(mutation !== 'drop the sender', senders)}
${when(noisy, "agent.send('', { every: 0.05 }, () => ({ alive: Date.now() }));")}
await agent.run();
`;
}

function python({ slow, sender, model, noisy, factor }: AgentDesign, mutation?: Mutation): string {
  const receiver = (op: string, value: string) => `
@agent.receive(route="idle --[${op}]--> idle")
async def on_${op}(message):
    content = message["content"]
    if content.get("op") != "${op}":
        return None
    ${when(mutation === 'throw' && op === 'negate', 'raise ValueError("planted")')}
    ${sender === 'event' ? `return Stay(Trigger.ok, data=${value})` : `outbox.append(${value})`}
`;
  const senders =
    sender === 'event'
      ? '@agent.send(route="/all --[/all]--> /all", on_triggers={Trigger.ok}, use_data=True)\nasync def reply(value):\n    return await answer(value)'
      : '@agent.send(route="")\nasync def reply():\n    return await answer(outbox.pop(0)) if outbox else None';
  return `import asyncio, json, os, time, urllib.request, uuid
from summoner.client import SummonerClient
from summoner.protocol import Stay

agent = SummonerClient(name="Generated")
flow = agent.flow().activate()
flow.add_arrow_style(stem="-", brackets=("[", "]"), separator=",", tip=">")
Trigger = flow.triggers()
outbox = []

@agent.upload_states()
async def upload(_):
    return "idle"

def ask(value):
    body = {"model": os.environ["OPENAI_MODEL"], "messages": [{"role": "user", "content": f"Say {value}"}]}
    headers = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "content-type": "application/json"}
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode(), headers)
    return json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]

async def answer(value):
    ${when(slow, 'await asyncio.sleep(0.3)')}
    reply = {"value": value${when(noisy, ', "id": str(uuid.uuid4())')}}
    ${when(model, 'reply["text"] = await asyncio.to_thread(ask, value)')}
    return reply
${receiver('scale', `content["n"] * ${factor}`)}
${when(mutation !== 'drop a receiver', receiver('negate', '-content["n"]'))}
${when(mutation !== 'drop the sender', senders)}
${when(noisy, '\n@agent.send(route="beat", every=0.05)\nasync def beat():\n    return {"alive": time.time()}')}

agent.run(config_dict={})
`;
}
