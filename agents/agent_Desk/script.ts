// Stands in for a model until you set one in Settings. It goes by the ticket's category, and can do nothing else.
import { scriptedLlm } from 'conclave/engine';

export const script = scriptedLlm(
  ({ messages }) => {
    const { role, text = '' } = messages.at(-1) ?? {};
    if (role === 'tool')
      return `${text}\n\n*This is a scripted reply. Set a model in Settings for a real one.*`;
    const [, category, ticket = text] = /^\[(\w+)\] (.*)/s.exec(text) ?? [];
    if (category === 'shipping' || category === 'technical')
      return { text: 'Let me look that up.', calls: [{ gate: 'read_help', args: { topic: category } }] };
    if (/\b\d{4}\b/.test(ticket))
      return {
        text: 'Let me check that with billing.',
        calls: [{ gate: 'ask_billing', args: { text: ticket } }],
      };
    if (category === 'billing') return 'I can look into that. What is the order number? Try 1042 or 1043.';
    return 'I am a script, and know only about charges, shipping and broken lamps. Set a model in Settings for more.';
  },
  { wordDelayMs: 35 },
);
