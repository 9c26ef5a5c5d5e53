// Answers {"op":"ask","text":"What is 6 times 7?"} with a model that can use a calculator.
import { createAgent, stay } from 'conclave';
import { cantrip, configuredLlm, GateError, gate, scriptedLlm } from 'conclave/engine';
import { z } from 'zod';

const calculate = gate({
  name: 'calculate',
  description: 'Do arithmetic on two numbers, exactly.',
  input: z.object({
    a: z.number().describe('The first number'),
    operator: z.enum(['+', '-', '*', '/']).describe('What to do with them'),
    b: z.number().describe('The second number'),
  }),
  run({ a, operator, b }) {
    if (operator === '/' && b === 0)
      throw new GateError('division_by_zero', 'Nothing can be divided by zero.');
    return { '+': a + b, '-': a - b, '*': a * b, '/': a / b }[operator];
  },
});

const operators: Record<string, string> = { plus: '+', minus: '-', times: '*', x: '*', 'divided by': '/' };

// Stands in until you set a model in Settings. It finds a sum in the question, and can do nothing else.
const script = scriptedLlm(
  ({ messages }) => {
    const { role, text = '' } = messages.at(-1) ?? {};
    const question = messages.findLast((message) => message.role === 'user')?.text ?? '';
    const sum = /(-?\d+(?:\.\d+)?)\s*([-+*/x]|plus|minus|times|divided by)\s*(-?\d+(?:\.\d+)?)/.exec(
      question,
    );
    if (role === 'tool') {
      const answer = sum ? `${sum[0]} gives ${text}.` : `I can only do sums: 6 times 7 gives ${text}.`;
      return { done: `${answer} (This is a scripted reply. Set a model in Settings for a real one.)` };
    }
    const [, a = 6, operator = '*', b = 7] = sum ?? [];
    const args = { a: Number(a), operator: operators[operator] ?? operator, b: Number(b) };
    return { text: 'Let me work that out with the calculator.', calls: [{ gate: 'calculate', args }] };
  },
  { wordDelayMs: 40 },
);

// With a name, its threads can be forked in the loom view.
const oracle = cantrip({
  name: 'oracle',
  llm: configuredLlm({ fallback: script }),
  identity: { system: 'Answer in a sentence or two. Use calculate for any arithmetic, then call done.' },
  circle: { gates: [calculate, 'done'], wards: { maxTurns: 8, timeoutMs: 120_000 } },
});

const Ask = z.object({ op: z.literal('ask'), text: z.string().trim().min(1) });

const agent = createAgent({ name: 'Oracle', flow: { triggers: ['asked'], data: { asked: z.string() } } });

agent.uploadStates(function report() {
  return 'listening';
});

agent.receive('listening --[ask]--> listening', { schema: Ask }, function onAsk({ content }) {
  return stay('asked', content.text);
});

// The model is asked in a sender, so that the agent goes on receiving while it thinks.
agent.send(
  'listening --[ask]--> listening',
  { onTriggers: ['asked'], useData: true },
  async function answer(question, { log, signal }) {
    log.info(`Asked: ${question}`);
    try {
      return { kind: 'answer', question, text: await oracle.cast(question, { signal }).answer() };
    } catch (error) {
      return { kind: 'no_answer', question, reason: error instanceof Error ? error.message : String(error) };
    }
  },
);

await agent.run();
