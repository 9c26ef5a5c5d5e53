// Answers questions with a model that can use a calculator.
import { createAgent } from 'conclave';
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

const agent = createAgent({ name: 'Oracle' });

agent.answer(answerWith(oracle));

// It also answers the plain message {"op": "ask", "text": "What is 6 times 7?"}, one at a time.
const Ask = z.object({ op: z.literal('ask'), text: z.string().trim().min(1) });
agent.receive(
  'ask',
  { schema: Ask },
  async function onAsk({ content: { text: question } }, { log, send, signal }) {
    log.info(`Asked: ${question}`);
    try {
      await send({ kind: 'answer', question, text: await oracle.cast(question, { signal }).answer() });
    } catch (error) {
      await send({ kind: 'no_answer', question, reason: (error as Error).message });
    }
  },
);

await agent.run();
