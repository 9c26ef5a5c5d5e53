import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { format, promisify } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { packageRoot } from '../src/base/node/paths.ts';
import { folderWith } from '../src/client/test-support/setup.ts';
import { mockModel } from '../src/main/host/loom/test-support/loom-host.ts';

function blocksIn(page: string, language: string): string {
  const text = readFileSync(join(import.meta.dirname, page), 'utf8');
  return [...text.matchAll(/```(\w+)\n(.*?)```/gs)]
    .flatMap((match) => (match[1] === language ? match[2] : []))
    .join('');
}

const source = (path: string) => JSON.stringify(join(packageRoot, 'src', path));

test.each(['engine.md', 'engine-adapters.md'])(
  'the program in %s prints what its comments say',
  async (page) => {
    const program = blocksIn(page, 'ts');
    const folder = folderWith({
      'program.ts': program.replaceAll("'conclave/engine'", source('engine/index.ts')),
      'server.js': `import(${source('engine/test-support/mcp-server.ts')});`,
    });
    const printed = [];
    const log = vi
      .spyOn(console, 'log')
      .mockImplementation((...values) => printed.push(format(...values).trim()));
    vi.stubEnv('OPENAI_MODEL', undefined);
    process.chdir(folder);
    onTestFinished(() => {
      process.chdir(packageRoot);
      log.mockRestore();
    });
    await import(/* @vite-ignore */ join(folder, 'program.ts'));
    const expected = [...program.matchAll(/\/\/ => (.*)/g)].map((match) => match[1]);
    expect(printed).toEqual(expected);
  },
);

test('the commands in engine-adapters.md, loom.md and forks.md run', async () => {
  const { baseUrl } = await mockModel(() => ({ text: 'Seven.' }));
  const script = `conclave() { "${process.execPath}" "${packageRoot}/bin/conclave.js" "$@"; }
    ${blocksIn('engine-adapters.md', 'sh')}
    ${blocksIn('loom.md', 'sh')}
    TURN=$(tail -1 loom.jsonl | cut -d'"' -f6)
    ${blocksIn('forks.md', 'sh').replace(/.*--rerun\n/, '')}`;
  const cwd = folderWith({ 'agents/.keep': '' });
  const env = {
    ...process.env,
    CONCLAVE_WORKSPACE: cwd,
    OPENAI_BASE_URL: baseUrl,
    OPENAI_MODEL: 'mock',
    OPENAI_API_KEY: '',
  };
  const { stdout, stderr } = await promisify(execFile)('bash', ['-ec', script], { cwd, env });
  expect(stdout).toMatch(/scripted reply.*\nSeven.\nSeven.\nImported 0 turns. The loom already held 3./);
  expect(stderr).toContain('5 of 5 completed.');
}, 120_000);
