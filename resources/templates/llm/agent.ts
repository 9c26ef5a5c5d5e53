// Start it, then send {"op": "ask", "text": "What time is it?"} from the Messages view.
// Its threads appear in the Loom view. Saving this file restarts the agent.
import { createAgent, stay } from 'conclave';
import { cantrip, configuredLlm, gate, scriptedLlm } from 'conclave/engine';
import { z } from 'zod';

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
    ? { done: `It is ${last.text}. (This is a scripted reply. Set a model in Settings for a real one.)` }
    : { calls: [{ gate: 'clock', args: {} }] };
});

const assistant = cantrip({
  name: 'assistant',
  llm: configuredLlm({ fallback: script }),
  identity: { system: 'You are MyAgent. Answer briefly, then call done.' },
  circle: { gates: [clock, 'done'], wards: { maxTurns: 8 } },
});

const Ask = z.object({ op: z.literal('ask'), text: z.string() });

const agent = createAgent({ name: 'MyAgent', flow: { triggers: ['asked'], data: { asked: z.string() } } });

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
  async function answer(question, { signal }) {
    return { from: 'MyAgent', text: await assistant.cast(question, { signal }).answer() };
  },
);

await agent.run();
