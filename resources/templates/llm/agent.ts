// Start it, then ask it the time in Chat, or with `conclave ask`.
// Its threads appear in the Loom view. Saving this file restarts the agent.
import { createAgent } from 'conclave';
import { answerWith, cantrip, configuredLlm, gate, scriptedLlm, z } from 'conclave/engine';

// A gate is a tool that the model may call.
const clock = gate({
  name: 'clock',
  description: 'Tell the date and time.',
  input: z.object({}),
  run: () => new Date().toString(),
});

// Stands in until you set a model in Settings.
const script = scriptedLlm(({ messages }) => {
  const last = messages.at(-1);
  return last?.role === 'tool'
    ? `It is ${last.text}. (This is a scripted reply. Set a model in Settings for a real one.)`
    : { calls: [{ gate: 'clock', args: {} }] };
});

const assistant = cantrip({
  name: 'assistant',
  llm: configuredLlm({ fallback: script }),
  identity: { system: 'You are MyAgent. Answer briefly.' },
  circle: { gates: [clock, 'done'], wards: { maxTurns: 8 } },
});

const agent = createAgent({ name: 'MyAgent' });

// This streams the model's text to the asker, and keeps each conversation's history.
agent.answer(answerWith(assistant));

// It also answers the plain message {"op": "ask", "text": "What time is it?"}, one at a time.
const Ask = z.object({ op: z.literal('ask'), text: z.string() });
agent.receive('ask', { schema: Ask }, async function onAsk({ content }, { send, signal }) {
  await send({ from: 'MyAgent', text: await assistant.cast(content.text, { signal }).answer() });
});

await agent.run();
