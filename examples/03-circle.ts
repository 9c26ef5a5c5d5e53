// A circle: gates and wards. One that could not end is refused before any model is asked.
import { type CantripConfig, ConclaveError, cantrip, configuredLlm, scriptedLlm } from 'conclave/engine';

const llm = configuredLlm({ fallback: scriptedLlm([{ done: 'Welcome to the shop.' }]) });

const circles: CantripConfig['circle'][] = [
  { gates: ['echo'], wards: { maxTurns: 5 } }, // nothing for the entity to finish with
  { gates: ['done'], wards: {} }, // nothing to stop it if it never does
  { gates: ['done'], wards: { maxTurns: 5 } },
];

for (const circle of circles) {
  try {
    console.log(`Answer: ${await cantrip({ llm, circle }).cast('Greet a customer in one line.').answer()}`);
  } catch (error) {
    if (!(error instanceof ConclaveError)) throw error;
    console.log(`${error.code}: ${error.message}`);
  }
}
