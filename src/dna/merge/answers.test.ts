import { expect, test } from 'vitest';
import { check } from '../check/index.ts';
import { analyse } from '../read/analyse.ts';
import { readSource } from '../read/source.ts';
import { merged, python, scratch, typescript } from '../test-support/agents.ts';
import { writeDocument } from '../write/document.ts';

const desk = typescript('Desk', 'agent.answer(async function reply(text) { return text; });');
const triage = python(
  'Triage',
  `@agent.answer(schema=dict, concurrency=4)
async def sort(ticket):
    return "billing"

@agent.answer()
async def chat(text, context):
    return text`,
);
const answerGenes = [
  { kind: 'answer', id: 'sort', schema: true, concurrency: 4 },
  { kind: 'answer', id: 'chat' },
];

test('answer genes survive DNA, with its files and without', () => {
  const whole = JSON.parse(writeDocument(triage));
  const bare = whole.filter(({ type }) => type !== '__conclave__');
  for (const entries of [whole, bare]) {
    const [strand] = readSource(`${scratch({ 'dna.json': JSON.stringify(entries) })}/dna.json`).strands;
    expect(analyse(strand).shape.genes).toMatchObject(answerGenes);
  }
});

test.each([[[]], [[['Desk', 'Triage']]]])(
  'a merge with the fuses %j keeps every answer, and says which is first',
  (value) => {
    const merge = merged([desk, triage], { type: 'fuses', value });
    const keys = merge.groups.flatMap(({ genes }) => genes.map(({ key }) => key));
    expect(keys).toEqual(['Desk/reply', 'Triage/sort', 'Triage/chat']);
    expect(check(merge).filter(({ kind }) => kind === 'double_answer')).toMatchObject([
      { genes: ['Desk/reply', 'Triage/chat'], consequence: expect.stringMatching(/^Desk answers/) },
    ]);
  },
);
