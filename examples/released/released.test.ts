// Each folder here holds what one release shipped or wrote, byte for byte. Never edit one.
import { createHash } from 'node:crypto';
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packageRoot } from '../../src/base/node/paths.ts';
import { testHost, testWorkspace } from '../../src/main/host/test-support/test-host.ts';
import { startTestRelay } from '../../src/testing/index.ts';

const written = join(import.meta.dirname, '0.1.0', 'written');
const parseLines = (text: string) =>
  text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

// The examples' own tests run them. So before you change one, copy it with its test to the same path in the release's folder.
test.each(['0.1.0', '0.2.0'])(
  'every example program of %s is unchanged, in its place or as a copy',
  (version) => {
    const release = join(import.meta.dirname, version);
    const lines = readFileSync(join(release, 'programs.sha256'), 'utf8').trim().split('\n');
    const changed = lines.filter((line) => {
      const [sum, path] = line.split('  ');
      const file = [join(release, path), join(packageRoot, path)].find(existsSync);
      return !file || createHash('sha256').update(readFileSync(file)).digest('hex') !== sum;
    });
    expect(changed).toEqual([]);
  },
);

test("a fuse of both languages, and a Python agent's DNA, run as 0.1.0 wrote them", async () => {
  const workspace = testWorkspace();
  cpSync(written, workspace.agents, { recursive: true });
  async function answersToCoin(name: string, count: number) {
    await using relay = await startTestRelay();
    await relay.start(join(workspace.agents, name));
    relay.send({ op: 'coin', value: 2 });
    const answers = [];
    while (answers.length < count) answers.push(await relay.next());
    return answers;
  }
  const moved = { kind: 'moved', now: 'unlocked' };
  const [fused, exported] = await Promise.all([
    answersToCoin('agent_Fused', 1),
    answersToCoin('agent_Exported', 1),
  ]);
  expect(fused).toEqual([moved]);
  expect(exported).toEqual([moved]);
});

test("an export of 0.1.0's command line imports whole", async () => {
  const { api } = await testHost();
  const file = join(written, 'loom.jsonl');
  await api.loom.import({ file });
  const exported = (await Array.fromAsync(await api.loom.export({}))).join('');
  expect(parseLines(exported)).toMatchObject(parseLines(readFileSync(file, 'utf8')));
});
