// A cantrip: a model, an identity and a circle. It is a value, and each cast makes an entity of its own.
import { cantrip, configuredLlm, scriptedLlm, z } from 'conclave/engine';

const script = scriptedLlm([
  { done: { mood: 'pleased', topic: 'delivery' } },
  // This answer does not fit the schema, so the model is told why and tries again.
  { done: { mood: 'livid', topic: 'quality' } },
  { done: { mood: 'upset', topic: 'quality' } },
]);

const classify = cantrip({
  llm: configuredLlm({ fallback: script }),
  identity: { system: 'You classify customer reviews.', temperature: 0 },
  circle: { gates: ['done'], wards: { maxTurns: 4 } },
});

const output = z.object({ mood: z.enum(['pleased', 'upset']), topic: z.string() });

for (const review of ['The lamp came a day early.', 'The desk fell apart in a week.']) {
  const result = await classify.cast(review, { output }).result;
  const outcome =
    result.status === 'completed' ? `${result.value.mood} about ${result.value.topic}` : result.status;
  console.log(`${outcome} (turns: ${result.turns}, entity ${result.entityId})`);
}
