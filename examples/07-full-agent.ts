// Code with real gates. A failure is an observation, and the entity steers by it.
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { cantrip, configuredLlm, scriptedLlm, workspace } from 'conclave/engine';

const root = mkdtempSync(join(tmpdir(), 'shop-'));
cpSync(join(import.meta.dirname, 'shop'), root, { recursive: true });
// It can read the whole shop, and write under reports/ alone.
const { read, repo_files, apply_patch } = workspace({ root, writeScope: ['reports'] });

const script = scriptedLlm([
  { code: 'read("orders.csv")' },
  {
    code: `const rows = repo_files("orders/*.csv").flatMap((path) => read(path).trim().split("\\n").slice(1));
const total = rows.map((row) => row.split(",")).reduce((sum, [, units, price]) => sum + units * price, 0);
apply_patch([{ path: "total.txt", new_text: total + "\\n" }])`,
  },
  { code: 'apply_patch([{ path: "reports/total.txt", new_text: total + "\\n" }]); done(total)' },
]);

const clerk = cantrip({
  llm: configuredLlm({ fallback: script }),
  identity: { system: 'You keep the books of a small shop.' },
  circle: { medium: 'code', gates: [read, repo_files, apply_patch, 'done'], wards: { maxTurns: 10 } },
});

try {
  const run = clerk.cast('Add up the value of all orders, and save it in a file total.txt.');
  for await (const event of run) {
    if (event.type !== 'gate.result') continue;
    const { gate, error, diff } = event.record;
    console.log(`${gate}: ${error?.message ?? diff ?? 'ok'}`);
  }
  console.log(`Total: ${await run.answer()}`);
} finally {
  rmSync(root, { recursive: true });
}
