// An entity hands work to children. Each has its own context, and can have its own model.
import { join } from 'node:path';
import { cantrip, configuredLlm, scriptedLlm, workspace } from 'conclave/engine';

const { read, repo_files } = workspace({ root: join(import.meta.dirname, 'shop') });

// The data decides how many children there are.
const parentScript = scriptedLlm([
  {
    code: `const files = repo_files("orders/*.csv");
const best = call_entity_batch(
  files.map((path) => ({ intent: "Name the item with the most units.", context: read(path) })),
);
done(call_entity({ intent: "Put this in one sentence.", context: { files, best }, medium: "conversation" }))`,
  },
]);
const childScript = scriptedLlm(({ tools }) =>
  tools[0]?.name === 'js'
    ? {
        code: 'done(context.trim().split("\\n").slice(1).map((row) => row.split(",")).sort((a, b) => b[1] - a[1])[0][0])',
      }
    : 'Chairs lead in the north, and lamps in the south.',
);

const manager = cantrip({
  llm: configuredLlm({ fallback: parentScript }),
  identity: { system: 'Give each file to a child, then bring their answers together.' },
  circle: {
    medium: 'code',
    gates: [read, repo_files, 'call_entity', 'call_entity_batch', 'done'],
    wards: { maxTurns: 6, maxDepth: 1 },
  },
  children: { llm: configuredLlm({ fallback: childScript }), wards: { maxTurns: 3 } },
});

const run = manager.cast('Which item sells best in each region? The orders are in orders/.');
for await (const event of run)
  if (event.type === 'end' && event.depth > 0) console.log(`A child ended: ${JSON.stringify(event.ending)}`);
console.log(await run.answer());
console.log(
  `Entities in the loom: ${new Set((await manager.loom.turns()).map((turn) => turn.entityId)).size}`,
);
