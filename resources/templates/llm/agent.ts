// Start it, then ask it the time in Chat, or with `conclave ask`.
// Its threads appear in the Loom view. Saving this file restarts the agent.
import { createAgent, stay } from 'conclave';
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

const agent = createAgent({ name: 'MyAgent', flow: { triggers: ['asked'], data: { asked: z.string() } } });

// This streams the model's text to the asker, and keeps each conversation's history.
agent.answer(answerWith(assistant));

// It also answers the plain message {"op": "ask", "text": "What time is it?"}.
const Ask = z.object({ op: z.literal('ask'), text: z.string() });

agent.uploadStates(function report() {
  return 'ready';
});

agent.receive('ready --[ask]--> ready', { schema: Ask }, function onAsk({ content }) {
  return stay('asked', content.text);
});

// The model is asked in a sender, so that the agent goes on receiving while it thinks.
agent.send(
  'ready --[ask]--> ready',
  { onTriggers: ['asked'], useData: true },
  async function reply(question, { signal }) {
    return { from: 'MyAgent', text: await assistant.cast(question, { signal }).answer() };
  },
);

await agent.run();
