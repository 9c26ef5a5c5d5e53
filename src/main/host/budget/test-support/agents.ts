/** Answers every message with the engine, even when its call is refused. */
export const engineAgent = {
  'agent.ts': `
import { createAgent, stay } from 'conclave';
import { cantrip, configuredLlm } from 'conclave/engine';
const agent = createAgent({ name: 'Test', flow: { triggers: ['heard'] } });
const talk = cantrip({ llm: configuredLlm(), identity: { system: 'Answer.' }, circle: { gates: ['done'], wards: { maxTurns: 1 } } });
agent.uploadStates(() => 'idle');
agent.receive('idle', async ({ content }) => stay('heard', (await talk.cast(String(content)).result).status));
agent.send('idle', { onTriggers: ['heard'], useData: true }, (answer) => answer);
await agent.run();
`,
};

/** Answers every message by a call of its own, from Python. */
export const pythonAgent = {
  'agent.py': `
import asyncio, json, os, urllib.request
from summoner.client import SummonerClient
from summoner.protocol import Stay

client = SummonerClient(name="Test")
Trigger = client.flow().activate().triggers(json_dict={"heard": None})

def ask(text):
    body = json.dumps({"model": "gpt-4o", "messages": [{"role": "user", "content": text}]}).encode()
    headers = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "content-type": "application/json"}
    urllib.request.urlopen(urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers)).read()

@client.upload_states()
async def upload(_):
    return "idle"

@client.receive(route="idle")
async def hear(message):
    await asyncio.to_thread(ask, str(message["content"]))
    return Stay(Trigger.heard)

@client.send(route="idle", on_triggers={Trigger.heard})
async def answer():
    return "Go on."

client.run()
`,
};
