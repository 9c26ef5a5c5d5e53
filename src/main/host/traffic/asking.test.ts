import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { genome, merged, saved } from '../../../dna/test-support/agents.ts';
import { requestOfTrace } from '../../../model/requests/ids.ts';
import { loomHost, mockModel } from '../loom/test-support/loom-host.ts';

const front = `import { createAgent } from 'conclave';
import { agentGate, answerWith, cantrip, scriptedLlm } from 'conclave/engine';
const llm = scriptedLlm(({ messages }) => {
  const { role, text } = messages.at(-1);
  if (role === 'tool') return 'Billing says ' + text;
  if (text === 'count') return 'Asked ' + messages.filter((each) => each.role === 'user').length + ' times';
  return { calls: [{ gate: 'ask_billing', args: { text } }] };
});
const gates = [agentGate({ agent: 'Billing', description: 'Knows invoices.' }), 'done'];
const agent = createAgent({ name: 'Front' });
agent.answer(answerWith(cantrip({ llm, circle: { gates, wards: { maxTurns: 3 } } })));
await agent.run();`;

const billing = `import asyncio, json, os, urllib.request
from summoner.client import SummonerClient
client = SummonerClient(name="Billing")
def call_model(text):
    body = json.dumps({"model": "gpt-4o", "messages": [{"role": "user", "content": text}]}).encode()
    headers = {"content-type": "application/json", "authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers)
    urllib.request.urlopen(request).read()
@client.answer()
async def bill(text):
    if text == "refund":
        return "allowed" if await client.approve("refund", {"dollars": 5}) else "denied"
    await asyncio.to_thread(call_model, text)
    return "paid " + text
client.run(config_dict={})`;

test("a request's id, cancel and approval follow it through a merge of both languages", async () => {
  const host = await loomHost();
  const model = await mockModel(({ messages }) =>
    messages[0].content === 'hang' ? undefined : { text: 'ok' },
  );
  await host.useModel(model);
  const { genome: desk } = merged([
    genome('Front', { 'agent.ts': front }),
    genome('Billing', { 'agent.py': billing }),
  ]);
  cpSync(saved(desk), join(host.workspace.agents, 'agent_Desk'), { recursive: true });
  const { chat } = host.api;
  const ask = async (text: string, conversation = `about-${text}`) =>
    (await chat.send({ agent: 'Desk', payload: JSON.stringify(text), conversation })).request;
  const ending = async (request: string) => (await Array.fromAsync(await chat.follow({ request }))).at(-1);

  // These are asked while the agent is still starting.
  await host.agents.start({ names: ['Desk'], wait: false });
  const [a, b] = await Promise.all([ask('a'), ask('b')]);
  expect([await ending(a), await ending(b)]).toMatchObject([
    { answer: '"Billing says paid a"' },
    { answer: '"Billing says paid b"' },
  ]);
  const requestsByText = async () =>
    (await host.entries())
      .flatMap((entry) => (entry.kind === 'intent' ? `${entry.text} ${requestOfTrace(entry.traceId)}` : []))
      .sort();
  await expect.poll(requestsByText).toEqual([`a ${a}`, `a ${a}`, `b ${b}`, `b ${b}`]);

  // The call is made in a thread, which only the gateway can stop.
  const hanging = await ask('hang');
  await expect.poll(() => model.requests.at(-1)?.raw).toContain('hang');
  await chat.stop({ request: hanging });
  await expect.poll(() => model.requests.at(-1)?.closed).toBe(true);

  const waiting = () => host.loom.approvals();
  const refund = await ask('refund');
  await expect.poll(waiting).toMatchObject([{ request: refund, call: { gate: 'refund' } }]);
  await host.loom.approve({ id: (await waiting())[0].id, allow: true });
  expect(await ending(refund)).toMatchObject({ answer: '"Billing says allowed"' });
  const withdrawn = await ask('refund');
  await expect.poll(waiting).toHaveLength(1);
  await chat.stop({ request: withdrawn });
  await expect.poll(waiting).toEqual([]);

  await host.agents.restart({ names: ['Desk'], wait: false });
  expect(await ending(await ask('count', 'about-a'))).toMatchObject({ answer: '"Asked 2 times"' });
});
