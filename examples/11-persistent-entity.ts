// A summoned entity outlasts its first intent, and with `save` it outlasts its process too.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { cantrip, configuredLlm, scriptedLlm } from 'conclave/engine';

const script = scriptedLlm([
  { code: 'const basket = { lamp: 2 }; done(basket)' },
  { code: 'basket.desk = 1; done(basket)' },
  { code: 'done(Object.values(basket).reduce((sum, units) => sum + units))' },
]);

// Each of these has a loom of its own in memory, as two processes would.
const assistant = () =>
  cantrip({
    llm: configuredLlm({ fallback: script }),
    identity: { system: "Keep the customer's basket in a variable." },
    circle: { medium: 'code', gates: ['done'], wards: { maxTurns: 4 } },
  });

const root = mkdtempSync(join(tmpdir(), 'entities-'));
try {
  const entity = assistant().summon('basket');
  console.log(JSON.stringify(await entity.send('Start a basket with two lamps.').answer()));
  console.log(JSON.stringify(await entity.send('Add a desk.').answer()));
  console.log(`Saved to ${await entity.save(root)}`);
  await entity.close();

  const resumed = await assistant().resume('basket', { root });
  console.log(`Units after resuming: ${await resumed.send('How many units are in it?').answer()}`);
  await resumed.close();
} finally {
  rmSync(root, { recursive: true });
}
