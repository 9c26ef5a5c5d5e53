// The familiar only looks. It designs a child for each job, and its memory is a loom on disk.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { cantrip, configuredLlm, openLoom, scriptedLlm, workspace } from 'conclave/engine';

const { repo_files, repo_read, search_text } = workspace({ root: join(import.meta.dirname, 'shop') });

const script = scriptedLlm([
  { code: 'const files = repo_files("**/*.csv"); files' },
  {
    code: `const found = call_entity({
  intent: "Count the rows that mention a desk.", identity: "You search files.",
  gates: ["search_text"], wards: { maxTurns: 3 },
});
done(files.length + " order files, with desks in " + found + " rows")`,
  },
  { code: 'done(search_text("desk").matches.length)' }, // the child's reply
  { code: 'done("I looked at " + files.join(" and "))' },
]);

const folder = mkdtempSync(join(tmpdir(), 'familiar-'));

async function visit(intent: string, firstTime: boolean) {
  const loom = openLoom(join(folder, 'loom.db'));
  const familiar = cantrip({
    llm: configuredLlm({ fallback: script }),
    identity: { system: 'You know this repository. Look around yourself, and hand searches to a child.' },
    circle: {
      medium: 'code',
      gates: [repo_files, repo_read, 'call_entity', 'done'],
      wards: { maxTurns: 10 },
    },
    // It cannot search, but it can make a child that does.
    children: { grantable: [search_text] },
    loom,
  });
  const entity = firstTime ? familiar.summon('familiar') : await familiar.resume('familiar');
  try {
    console.log(await entity.send(intent).answer());
    console.log(`Turns on disk: ${(await loom.turns()).length}`);
  } finally {
    await entity.close();
    await loom.close();
  }
}

try {
  await visit('What orders are there, and how many rows are about desks?', true);
  await visit('Which files did you look at last time?', false);
} finally {
  rmSync(folder, { recursive: true });
}
