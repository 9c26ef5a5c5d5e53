// Wards only take away. The circle enforces them, whatever the entity makes of its intent.
import { cantrip, composeWards, configuredLlm, scriptedLlm } from 'conclave/engine';

const company = { maxTurns: 50, maxTokens: 200_000 };
const team = { maxTurns: 10, requireDone: true };
const task = { maxTurns: 3, requireDone: false };
// The smallest number wins, and any `true`.
console.log(`Composed: ${JSON.stringify(composeWards(company, team, task))}`);

const script = scriptedLlm(() => ({ calls: [{ gate: 'echo', args: { text: 'Another shelf counted.' } }] }));

const counter = cantrip({
  llm: configuredLlm({ fallback: script }),
  circle: { gates: ['echo', 'done'], wards: [company, team, task] },
});

const result = await counter.cast('Count our 100 shelves: echo one number in each turn.').result;
console.log(result.status === 'truncated' ? result.summary : `It ended as ${result.status}.`);
