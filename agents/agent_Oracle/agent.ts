// Answers questions with a model that can use a calculator.
import { createAgent, stay } from 'conclave';
import { answerWith, cantrip, configuredLlm, GateError, gate, z } from 'conclave/engine';
import { script } from './script.ts';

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

// With a name, its threads can be forked in the loom view.
const oracle = cantrip({
  name: 'oracle',
  llm: configuredLlm({ fallback: script }),
  identity: { system: 'Answer in a sentence or two. Use calculate for any arithmetic, then call done.' },
  circle: { gates: [calculate, 'done'], wards: { maxTurns: 8, timeoutMs: 120_000 } },
});

const agent = createAgent({ name: 'Oracle', flow: { triggers: ['asked'], data: { asked: z.string() } } });

agent.answer(answerWith(oracle));

// It also answers the plain message {"op": "ask", "text": "What is 6 times 7?"}.
const Ask = z.object({ op: z.literal('ask'), text: z.string().trim().min(1) });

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
  async function reply(question, { log, signal }) {
    log.info(`Asked: ${question}`);
    try {
      return { kind: 'answer', question, text: await oracle.cast(question, { signal }).answer() };
    } catch (error) {
      return { kind: 'no_answer', question, reason: error instanceof Error ? error.message : String(error) };
    }
  },
);

await agent.run();
