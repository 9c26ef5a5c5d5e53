import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { check } from '../dna/check/index.ts';
import { mergeWith } from '../dna/merge/merge.ts';
import { readSource } from '../dna/read/source.ts';
import {
  example,
  genome,
  merged,
  saved,
  scratch,
  summonerDna,
  typescript,
} from '../dna/test-support/agents.ts';
import { writeDocument } from '../dna/write/document.ts';
import { startTestRelay } from '../testing/index.ts';

const dnaFolder = (source) => scratch({ 'dna.json': writeDocument(source) });
const says = (name, payload, prelude = '') =>
  typescript(name, `${prelude}\nagent.send('', { every: 3600 }, () => ${payload});`, 'false');

test('strands hear each other only side by side, and input goes to the chosen one', async () => {
  const typist = (name) =>
    typescript(
      name,
      `const lines = process.stdin[Symbol.asyncIterator]();
const heard = [];
agent.receive('${name}', ({ content }) => void heard.push(content));
agent.send('', async () => ({ by: '${name}', typed: String((await lines.next()).value).trim() }));
agent.send('', { every: 0.01, runWhile: () => heard.includes('report') }, () => ({ by: '${name}', heard: heard.splice(0) }));`,
      'false',
    );
  async function heardByA(...changes) {
    await using relay = await startTestRelay();
    const agent = await relay.start(
      saved(merged([typist('A'), typist('B')], { type: 'stdin', value: 'B' }, ...changes).genome),
    );
    agent.type('hello');
    expect(await relay.next()).toEqual({ by: 'B', typed: 'hello' });
    relay.send('report');
    return (await relay.next({ by: 'A' })).heard.filter(({ typed }) => typed);
  }
  const heard = await Promise.all([
    heardByA(),
    heardByA({ type: 'hearing', value: false }),
    heardByA({ type: 'fuses', value: [['A', 'B']] }),
  ]);
  expect(heard).toEqual([[{ by: 'B', typed: 'hello' }], [], []]);
});

test("a strand's fault stops the agent with its own file and line", async () => {
  await using relay = await startTestRelay();
  const folder = saved(merged([example('Turnstile'), says('Bad', '1', 'null.field;')]).genome);
  await expect(relay.start(folder)).rejects.toThrow(/strands.Bad.agent\.ts:5: TypeError/);
});

test('an agent does not start without a hook that it shares', async () => {
  const guard = typescript('Guard', "agent.hook('receive', function allow() {});");
  const folder = saved(
    merged([guard, example('Door')], { type: 'share', gene: 'Guard/allow', value: ['Door'] }).genome,
  );
  const file = join(folder, 'strands', 'Guard', 'agent.ts');
  writeFileSync(file, readFileSync(file, 'utf8').replace('allow', 'renamed'));
  await using relay = await startTestRelay();
  await expect(relay.start(folder)).rejects.toThrow('The hook allow is shared');
});

test('a script that runs a merger can be cloned, and says why it cannot be a strand', async () => {
  const script = genome('Script', {
    'agent.ts':
      "import { ClientMerger } from 'conclave/dna';\nconst merger = new ClientMerger(['inner.json']);\nmerger.initiateAll();\nawait merger.run();",
    'inner.json': writeDocument(says('Inner', "'inside'")),
  });
  await using relay = await startTestRelay();
  await relay.start(dnaFolder(script));
  expect(await relay.next()).toBe('inside');
  await using other = await startTestRelay();
  await expect(other.start(saved(merged([script, example('Door')]).genome))).rejects.toThrow(
    'runs a merger of its own',
  );
});

test('DNA brings its npm packages', async () => {
  const parent = says('Padded', 'word', "import { word } from 'words';");
  const { files } = parent.strands[0];
  files.set('package.json', '{"dependencies": {"words": "file:vendor/words"}}');
  files.set(
    'vendor/words/package.json',
    '{"name": "words", "version": "1.0.0", "type": "module", "main": "index.js"}',
  );
  files.set('vendor/words/index.js', "export const word = 'installed';");
  await using relay = await startTestRelay();
  await relay.start(dnaFolder(parent), {
    env: { npm_config_offline: 'true', npm_config_update_notifier: 'false' },
  });
  expect(await relay.next()).toBe('installed');
});

test("the Python merger loads our DNA, and we load the Python merger's", async () => {
  const folder = scratch({
    'ours.json': writeDocument(mergeWith([example('Greeter'), example('Ticker')], {}).genome),
    'agent.py': `from pathlib import Path
from summoner.client import ClientMerger
agent = ClientMerger([{"dna_path": "ours.json"}], name="Both")
agent.initiate_all()
Path("theirs.json").write_text(agent.dna(include_context=True))
agent.run()`,
  });
  for (const next of [() => folder, () => dnaFolder(readSource(join(folder, 'theirs.json')))]) {
    await using relay = await startTestRelay();
    await relay.start(next());
    relay.send({ op: 'hello', name: 'ada' });
    expect(await relay.next()).toEqual({ kind: 'greeting', text: 'Hello, Ada!', count: 1, seq: 1 });
    relay.send({ op: 'countdown', n: 1 });
    expect(await relay.next()).toEqual({ kind: 'tick', left: 0, seq: 2 });
  }
  const findings = check(merged([readSource(join(folder, 'theirs.json'))]));
  expect(findings.filter(({ severity }) => severity === 'error')).toEqual([]);
});

test("Summoner's DNA runs by itself, with the helpers beside it", async () => {
  const [context, ...handlers] = JSON.parse(readFileSync(summonerDna('Turnstile'), 'utf8'));
  const { FARE: _, ...globals } = context.globals;
  const dna = [{ ...context, globals, imports: [...context.imports, 'from fares import FARE'] }, ...handlers];
  await using relay = await startTestRelay();
  await relay.start(scratch({ 'dna.json': JSON.stringify(dna), 'fares.py': 'FARE = 5' }));
  relay.send({ op: 'coin', value: 2 });
  expect(await relay.next()).toEqual({ kind: 'refused', missing: 3 });
});

test('a folder with only DNA runs, keeps what it writes, and follows a change to the DNA', async () => {
  const agent = (word) => ({
    'agent.ts': `import { appendFileSync, readFileSync } from 'node:fs';
import { createAgent } from 'conclave';
const file = new URL('notes.txt', import.meta.url);
appendFileSync(file, '${word}' + process.argv.slice(2).join('') + process.env.MARK);
const agent = createAgent({ name: 'Notes' });
agent.send('', { every: 3600 }, () => readFileSync(file, 'utf8'));
await agent.run();`,
    'agent.json': '{"args": ["1"], "env": {"MARK": "!"}}',
    'notes.txt': '>',
  });
  const folder = scratch();
  await using relay = await startTestRelay();
  for (const [word, expected] of [
    ['a', '>a12!'],
    ['b', '>a12!b12!'],
  ]) {
    writeFileSync(join(folder, 'dna.json'), writeDocument(readSource(scratch(agent(word)))));
    const running = await relay.start(folder, { args: ['2'] });
    expect(await relay.next()).toBe(expected);
    await running.stop();
  }
});

test('what an agent wrote under a version 1 record of its unpacking is kept', async () => {
  const source = scratch({
    'agent_Notes/agent.ts': `import { readFileSync } from 'node:fs';
import { createAgent } from 'conclave';
const agent = createAgent({ name: 'Notes' });
agent.send('', { every: 3600 }, () => readFileSync(new URL('notes.txt', import.meta.url), 'utf8'));
await agent.run();`,
    'agent_Notes/notes.txt': '>',
  });
  await using relay = await startTestRelay();
  await relay.start(
    scratch({
      'dna.json': writeDocument(readSource(join(source, 'agent_Notes'))),
      'state/unpacked.json': readFileSync(
        join(import.meta.dirname, '../dna/fixtures/v1/unpacked.json'),
        'utf8',
      ),
      'state/strands/Notes/notes.txt': '>its own',
    }),
  );
  expect(await relay.next()).toBe('>its own');
});
