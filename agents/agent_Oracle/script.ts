import { scriptedLlm } from 'conclave/engine';

const operators: Record<string, string> = { plus: '+', minus: '-', times: '*', x: '*', 'divided by': '/' };

// Stands in until you set a model in Settings. It finds a sum in the question, and can do nothing else.
export const script = scriptedLlm(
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
