import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packageRoot } from '../../base/node/paths.ts';
import { runPython } from './test-support/twin.ts';

test("the report lists the package's names and arguments, so that none changes unnoticed", async () => {
  const { stdout } = await runPython('signatures.py');
  const listing = stdout.replaceAll('\r\n', '\n').trim();
  const report = `## API report for the Python package "summoner"\n\n\`\`\`python\n${listing}\n\`\`\`\n`;
  await expect(report).toMatchFileSnapshot(join(packageRoot, 'api', 'summoner.api.md'));
});
