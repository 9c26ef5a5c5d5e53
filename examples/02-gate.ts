// A gate: a function with a name, a description and typed fields. It runs without any model.
import { ConclaveError, GateError, gate, z } from 'conclave/engine';

// What a gate depends on is bound here. The entity only ever sees its schema.
const stock = new Map([['lamp', 12]]);

const checkStock = gate({
  name: 'check_stock',
  description: 'How many of an item are in stock.',
  input: z.object({ item: z.string().describe('The name of the item') }),
  output: z.object({ units: z.number().describe('Units on the shelf') }),
  run({ item }) {
    const units = stock.get(item);
    // In a loop the model would read this, and try something else.
    if (units === undefined) throw new GateError('unknown_item', `We do not sell "${item}".`);
    return { units };
  },
});

console.log(`The model sees: ${JSON.stringify(checkStock.parameters)}`);
for (const args of [{ item: 'lamp' }, { item: 'sofa' }, {}]) {
  try {
    console.log(`In stock: ${(await checkStock.call(args)).units}`);
  } catch (error) {
    if (!(error instanceof ConclaveError)) throw error;
    console.log(`${error.code}: ${error.message}`);
  }
}
