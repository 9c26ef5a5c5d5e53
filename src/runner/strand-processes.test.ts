import { execFileSync, spawn } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { modulePath } from '../base/node/paths.ts';
import { readSource } from '../dna/read/source.ts';
import { genome, merged, saved, scratch, typescript } from '../dna/test-support/agents.ts';
import { writeDocument } from '../dna/write/document.ts';
import { findPython } from '../launch/install/interpreter.ts';
import { startTestRelay } from '../testing/index.ts';

const offline = { npm_config_offline: 'true', npm_config_update_notifier: 'false' };

/** Says what it sees of its process: at load, in a handler, in a timer, and from a program that it starts. */
const typescriptWitness = (name, version) => ({
  'package.json': '{"dependencies": {"words": "file:vendor/words"}}',
  'vendor/words/package.json': `{"name": "words", "version": "${version}.0.0", "type": "module", "main": "index.js"}`,
  'vendor/words/index.js': `export const VERSION = '${version}';`,
  'agent.ts': `import { execSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createAgent } from 'conclave';
import { VERSION } from 'words';
const only = () => Object.keys(process.env).filter((name) => name.startsWith('ONLY_')).sort();
const look = () => [readFileSync('data.txt'), ...process.argv.slice(2), process.env.WHO, ...only(), VERSION].join(' ');
process.env.ONLY_SET_BY_${name} = '1';
const seen = [look()];
const agent = createAgent({ name: '${name}' });
agent.receive('', ({ content }) => {
  if (content !== 'look') return;
  seen.push(look());
  setTimeout(() => seen.push(look(), execSync('echo $(cat data.txt) $WHO').toString().trim()));
});
agent.send('', { every: 0.01, runWhile: () => seen.length === 4 }, () => ({ by: '${name}', seen: seen.splice(0) }));
await agent.run();`,
});

const pythonWitness = (name, version, wheels) => ({
  'requirements.txt': `--no-index\n--find-links ${pathToFileURL(wheels)}\nwords==${version}.0\n`,
  'agent.py': `import asyncio, os, subprocess, sys
from importlib.metadata import version
from summoner.client import SummonerClient
def look():
    only = sorted(name for name in os.environ if name.startswith("ONLY_"))
    return " ".join([open("data.txt").read(), *sys.argv[1:], os.environ["WHO"], *only, version("words")[0]])
os.environ["ONLY_SET_BY_${name}"] = "1"
seen = [look()]
agent = SummonerClient(name="${name}")
def later():
    seen.extend([look(), subprocess.getoutput("echo $(cat data.txt) $WHO")])
@agent.receive("")
async def hear(message):
    if message["content"] == "look":
        seen.append(look())
        asyncio.get_running_loop().call_later(0, later)
@agent.send("", every=0.01, run_while=lambda: len(seen) == 4)
async def say():
    return {"by": "${name}", "seen": [seen.pop(0) for _ in range(4)]}
agent.run()`,
});

async function witnesses() {
  const wheels = scratch();
  const { path } = await findPython();
  for (const version of ['1.0', '2.0']) {
    const script = join(import.meta.dirname, 'python/test-support/make_wheel.py');
    execFileSync(path, [script, wheels, 'words', 'words', version]);
  }
  const parents = [
    ['A', 1, typescriptWitness],
    ['B', 2, typescriptWitness],
    ['C', 1, pythonWitness],
    ['D', 2, pythonWitness],
  ].map(([name, version, files]) => {
    const settings = JSON.stringify({ args: [`--${name}`], env: { WHO: name, [`ONLY_${name}`]: '1' } });
    const all = { ...files(name, version, wheels), 'data.txt': `${name}.txt`, 'agent.json': settings };
    const own = `${name}.txt --${name} ${name} ONLY_${name} ONLY_SET_BY_${name} ${version}`;
    return { name, folder: scratch(all, `agent_${name}`), seen: [own, own, own, `${name}.txt ${name}`] };
  });
  return { parents, result: merged(parents.map(({ folder }) => readSource(folder))).genome };
}

const mergerScript = (sources, options = '{}') => `import { ClientMerger } from 'conclave/dna';
const merger = new ClientMerger(${JSON.stringify(sources)}, ${options});
merger.initiateAll();
await merger.run();`;

test.each([
  ['a merged folder', (result) => saved(result)],
  ['a folder of DNA', (result) => scratch({ 'dna.json': writeDocument(result) })],
  [
    'a merger',
    (result) => scratch({ 'all.json': writeDocument(result), 'agent.ts': mergerScript(['all.json']) }),
  ],
])('in %s, each strand keeps its folder, arguments, variables and packages', async (_, folderOf) => {
  const { parents, result } = await witnesses();
  await using relay = await startTestRelay();
  await relay.start(folderOf(result), { env: { ...offline, CONCLAVE_WORKSPACE: scratch() } });
  relay.send('look');
  for (const { name, seen } of parents) expect(await relay.next({ by: name })).toEqual({ by: name, seen });
});

test("a merger gives a folder's strand that folder's .env, and nobody else", async () => {
  const sayer = (name, files) => {
    const body = `agent.send('', { every: 3600 }, () => ['${name}', process.env.KEY, WORD].join());`;
    return scratch(
      { 'agent.ts': typescript(name, body).strands[0].files.get('agent.ts'), ...files },
      `agent_${name}`,
    );
  };
  const sources = [sayer('A', { '.env': 'KEY=a' }), sayer('B', {})];
  await using relay = await startTestRelay();
  await relay.start(scratch({ 'agent.ts': mergerScript(sources, "{ rebindGlobals: { WORD: 'é' } }") }));
  expect([await relay.next(), await relay.next()].sort()).toEqual(['A,a,é', 'B,,é']);
});

test("a strand's packages are installed with the installer settings among its variables", async () => {
  const source = genome('Picky', { 'agent.py': '' });
  source.strands[0].env = { CONCLAVE_PYTHON: 'its-own-python' };
  await using relay = await startTestRelay();
  await expect(relay.start(saved(merged([source]).genome))).rejects.toThrow('its-own-python does not run');
});

test('a strand in its own process keeps schemas, shared hooks, order, its log and its clean-up', async () => {
  const guard = typescript(
    'Guard',
    `agent.hook('receive', function allow(message, { signal }) { return message.content === 13 || signal.aborted ? null : message; });
agent.receive('--> done', ({ content }) => void (content === 'leave' && agent.quit()));`,
  );
  const counter = genome('Counter', {
    'agent.ts': `import { createAgent, move } from 'conclave';
import { z } from 'zod';
async function main() {
  const agent = createAgent({ name: 'Counter', flow: { triggers: ['ok'] } });
  await new Promise((resolve) => setTimeout(resolve));
  let states = new Map([['peer', 'idle']]);
  agent.uploadStates(() => states);
  agent.downloadStates((proposed) => { states = new Map([...proposed].map(([key, nodes]) => [key, nodes[0] ?? 'idle'])); });
  agent.receive('idle --> idle', { schema: z.number() }, ({ content }, { log, signal }) => {
    if (content === 0) throw new RangeError('No zeros');
    log.info('Counted', { big: 2n ** 64n, text: '{"a": "東京"}' });
    signal.onabort = () => console.log('Told to stop');
    return move('ok', content);
  });
  agent.send('', { onTriggers: ['ok'], useData: true, multi: true }, (n) => [n, -n]);
  await agent.run();
  console.log('Cleaned up');
}
main();`,
  });
  await using relay = await startTestRelay();
  const share = { type: 'share', gene: 'Guard/allow', value: ['Counter'] };
  const agent = await relay.start(saved(merged([guard, counter], share).genome));
  relay.send('leave');
  await agent.printed('Guard This strand has ended');
  for (const payload of [1, 13, 'text', 0, 2, 3]) relay.send(payload);
  await relay.next(({ content }) => content === -3);
  expect(relay.messages.map(({ content }) => content)).toEqual([1, -1, 2, -2, 3, -3]);
  await agent.printed(/strands.Counter.agent\.ts:10: .*RangeError: No zeros/);
  await agent.printed('Counter Counted big=18446744073709551616 text="{\\"a\\": \\"東京\\"}"');
  await agent.stop();
  await agent.ended;
  expect(agent.output).toMatch(/Told to stop[\s\S]*Cleaned up/);
});

test('a strand that crashes or exits leaves the others running, and travel moves them all', async () => {
  const on = (word, action) =>
    `agent.receive('--> x', ({ content }) => { if (content.${word}) ${action}; });`;
  const folder = saved(
    merged([
      typescript('Crash', on('end', 'setTimeout(() => null.field)')),
      typescript('Exit', on('end', 'process.exit()')),
      typescript(
        'Mover',
        `${on('port', "agent.travelTo('127.0.0.1', content.port)")}\nagent.send('', { every: 3600 }, () => 'here');`,
      ),
    ]).genome,
  );
  await using relay = await startTestRelay();
  await using other = await startTestRelay();
  const agent = await relay.start(folder);
  relay.send({ end: true });
  await agent.printed('Exit This strand has ended');
  await agent.printed(/strands.Crash.agent\.ts:5: TypeError/);
  relay.send({ port: other.port });
  expect(await other.next()).toBe('here');
  await agent.stop();
  await expect(agent.ended).rejects.toThrow(/strands.Crash.agent\.ts:5: TypeError/);
});

test('with no deployment, a strand has its variables, and does not outlive an agent that is killed', async () => {
  const source = typescript(
    'Timer',
    "setInterval(() => {}, 1000);\nagent.send('', { every: 3600 }, () => process.env.WHO);",
  );
  source.strands[0].env = { WHO: 'own' };
  const folder = saved(merged([source]).genome);
  appendFileSync(join(folder, 'strands/Timer/agent.ts'), "console.log('Cleaned up');");
  await using relay = await startTestRelay();
  const env = {
    ...process.env,
    WHO: 'inherited',
    CONCLAVE_HOST: relay.host,
    CONCLAVE_PORT: String(relay.port),
  };
  const agent = spawn(process.execPath, [modulePath('runner/main'), folder], { env });
  onTestFinished(() => void agent.kill('SIGKILL'));
  expect(await relay.next()).toBe('own');
  agent.kill('SIGKILL');
  // Its output ends only when the strand, which shares it, has gone too.
  expect(await text(agent.stdout)).toBe('Cleaned up\n');
});
