// Stands in for a model until you set one in Settings. It looks an order up, and refunds what was overpaid.
import { scriptedLlm } from 'conclave/engine';

export const script = scriptedLlm(
  ({ messages }) => {
    const question = messages.findLast(({ role }) => role === 'user')?.text ?? '';
    const order = Number(/\b\d{4}\b/.exec(question)?.[0]);
    if (!order) return 'Which order is this about? Its number has four digits.';
    const { role, text = '' } = messages.at(-1) ?? {};
    if (role !== 'tool')
      return { text: `Looking up order ${order}.`, calls: [{ gate: 'find_order', args: { order } }] };

    if (text.includes('declined')) return `Order ${order} was overcharged, but the refund was not approved.`;
    if (!text.startsWith('{')) return `I could not find order ${order}.`;
    const { price, charges, refunded, dollars } = JSON.parse(text);
    if (refunded) return `Order ${order} was overcharged, so $${dollars} is on its way back to the card.`;
    const overpaid = charges.reduce((sum: number, charge: number) => sum + charge, 0) - price;
    if (overpaid <= 0) return `Order ${order} costs $${price}, and no more than that was charged.`;
    return {
      text: `It costs $${price}, and $${overpaid} too much was charged.`,
      calls: [{ gate: 'refund', args: { order, dollars: overpaid } }],
    };
  },
  { wordDelayMs: 35 },
);
