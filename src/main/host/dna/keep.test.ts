import { execFile } from 'node:child_process';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { modulePath, packageRoot } from '../../../base/node/paths.ts';
import { loomHost, mockModel } from '../loom/test-support/loom-host.ts';

const source = `import OpenAI from 'openai';

const city = 'the old town of Oslo';
await new OpenAI().chat.completions.create({
  model: 'gpt-4o',
  messages: [
    { role: 'system', content: \`You are a guide to \${city}. Be kind.\` },
    { role: 'user', content: 'Hello' },
  ],
});
`.replaceAll('\n', '\r\n');

test("a recorded fork's prompt and model are written to the source, and only with --yes", async () => {
  const host = await loomHost();
  const { dna, loom } = host.api;
  await host.useModel(await mockModel(() => ({ text: 'Hello.' })), 'a-scripted-key');
  host.write('Guide', { 'main.js': source, 'agent.json': '{"entry": "main.js"}' });
  symlinkSync(join(packageRoot, 'node_modules'), join(host.workspace.root, 'node_modules'));
  const file = join(host.workspace.agents, 'agent_Guide', 'main.js');
  await host.agents.start({ names: ['Guide'] });
  await expect.poll(host.threads).toMatchObject([{ status: 'completed' }]);
  const [turn] = await host.turns();
  expect(await dna.promptOfTurn({ id: turn.id })).toMatchObject({
    where: { file: 'main.js', line: 7 },
    isCurrent: true,
  });
  await expect(dna.editOfFork({ id: turn.id })).rejects.toThrow(/no other prompt or model/);

  const system = 'You are a guide to the old town of Oslo. Say `less` \\ more.';
  const [fork] = await loom.fork({ from: turn.id, system, model: { model: 'gpt-4o-mini' } });
  await host.ending(fork);
  const keep = async (...flags) => {
    const args = [
      modulePath('cli/main'),
      '--workspace',
      host.workspace.root,
      'loom',
      'keep',
      fork,
      '--json',
      ...flags,
    ];
    return JSON.parse((await promisify(execFile)(process.execPath, args)).stdout);
  };
  expect(await keep()).toMatchObject({
    written: false,
    diff: expect.stringContaining("+  model: 'gpt-4o-mini',"),
  });
  expect(readFileSync(file, 'utf8')).toBe(source);
  expect(await keep('--yes')).toMatchObject({ written: true, notes: [] });
  expect(readFileSync(file, 'utf8')).toBe(
    source.replace('gpt-4o', 'gpt-4o-mini').replace('Be kind.', 'Say \\`less\\` \\\\ more.'),
  );

  expect((await dna.editOfFork({ id: fork })).plan.genes).not.toHaveProperty(['Guide/main.prompt']);
  expect(await dna.promptOfTurn({ id: fork })).toMatchObject({ gene: 'Guide/main.prompt', isCurrent: true });

  writeFileSync(file, source.replace('Be kind.', 'Be quick.'));
  await expect(dna.editOfFork({ id: fork })).rejects.toThrow(/has changed since this thread ran/);
});
