import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packageRoot } from '../../base/node/paths.ts';
import { applyFix } from '../../model/dna/changes.ts';
import { merge } from '../merge/merge.ts';
import { readSource } from '../read/source.ts';
import {
  example,
  exampleFolder,
  genome,
  merged,
  python,
  sourceOf,
  summonerDna,
  typescript,
} from '../test-support/agents.ts';
import { mergedFolder } from '../write/merged-folder.ts';
import { check } from './index.ts';

const states = (start) => `@agent.upload_states()\nasync def up(msg):\n    return "${start}"\n`;
const receiver = (route, body = 'return Move(Trigger.ok)', name = 'one') =>
  `@agent.receive("${route}")\nasync def ${name}(msg):\n    ${body}\n`;
const fused = (...sources) => ({
  sources,
  changes: [{ type: 'fuses', value: [sources.map(({ name }) => name)] }],
});
const alone = (...sources) => ({ sources, changes: [] });
const angled = "{ styles: [{ stem: '-', brackets: ['(', ')'], separator: ',', tip: '>' }] }";
const key = ['sk', 'abcdefghijklmnopqrstuvwx'].join('-');

const faults = [
  [
    'unbound_name',
    'P uses asyncio, which nothing defines',
    alone(python('P', receiver('--> a', 'await asyncio.sleep(1)'))),
  ],
  [
    'unbound_name',
    'P uses LIMIT',
    alone(python('P', receiver('--> a', 'return [x for x in msg if x < LIMIT]')), python('Q', 'LIMIT = 3')),
  ],
  ['unbound_name', 'T uses stay', alone(typescript('T', "agent.receive('--> a', () => stay('ok'));"))],
  [
    'unknown_trigger',
    'P has no trigger okk. Did you mean "ok"?',
    alone(python('P', receiver('--> a', 'return Move(Trigger.okk)'))),
  ],
  [
    'unknown_trigger',
    'T has no trigger late',
    alone(typescript('T', "agent.receive('--> a', () => move('late'));")),
  ],
  [
    'unknown_trigger',
    'T has no trigger late',
    alone(typescript('T', "agent.receive('--> a', () => move('late'));", '{ triggers: { ok: null } }')),
  ],
  [
    'missing_requirement',
    'P imports yaml',
    alone(python('P', 'import yaml\nimport aiosqlite', { 'requirements.txt': 'AioSQLite>=0.1' })),
  ],
  [
    'missing_requirement',
    'P imports summoner.curl_tools',
    alone(
      python('P', 'import summoner.curl_tools\nimport summoner.mine.inner\nfrom summoner import visionary', {
        'tooling/mine/__init__.py': '',
      }),
    ),
  ],
  [
    'missing_requirement',
    'T imports @scope/pad',
    alone(typescript('T', "import '@scope/pad/left';\nimport 'node:fs';")),
  ],
  [
    'missing_argument',
    'P needs the argument --name',
    alone(python('P', 'import argparse\nargparse.ArgumentParser().add_argument("--name", required=True)')),
  ],
  ['secret_in_source', 'P has a secret in its source, as KEY', alone(python('P', `KEY = "${key}"`))],
  ['secret_in_source', 'as password', alone(typescript('T', "const db = { password: 'hunter2-hunter2' };"))],
  [
    'unreachable_state',
    'P never reaches the state b',
    alone(python('P', states('a') + receiver('a --> c') + receiver('b --> c', undefined, 'two'))),
  ],
  [
    'idle_sender',
    "Nothing can fire P's out",
    alone(
      python(
        'P',
        `${receiver('--> a')}@agent.send("", on_triggers={Trigger.no})\nasync def out():\n    pass`,
      ),
    ),
  ],
  [
    'idle_sender',
    "Nothing can fire T's sender",
    alone(typescript('T', "agent.send('a', { every: 1, runWhile: false }, () => 1);")),
  ],
  [
    'invalid_gene',
    'its strand has no flow',
    alone(typescript('T', "agent.send('a', { onActions: ['move'] }, () => 1);", 'false')),
  ],
  [
    'invalid_gene',
    'a route that cannot be read',
    alone(typescript('T', "agent.receive('a ==> b', () => {});")),
  ],
  [
    'double_answer',
    'Greeter and Ticker both handle messages with op "ping"',
    alone(example('Greeter'), example('Ticker')),
  ],
  [
    'shared_stdin',
    'P and T read standard input',
    alone(python('P', 'input()'), typescript('T', 'process.stdin.resume();')),
  ],
  ['route_clash', 'on the route ping', fused(example('Greeter'), example('Ticker'))],
  ['hook_clash', 'a send hook at priority (1)', fused(example('Greeter'), example('Ticker'))],
  [
    'state_clash',
    'Door and Turnstile have their own state handlers',
    fused(example('Door'), example('Turnstile')),
  ],
  [
    'style_clash',
    'P and T write the arrow --> differently',
    fused(python('P', ''), typescript('T', '', angled)),
  ],
  [
    'flow_clash',
    "Ticker's on_ping was written for an agent with no flow",
    fused(example('Ticker'), example('Turnstile')),
  ],
];

test.each(faults)('%s: %s', (kind, title, { sources, changes }) => {
  const result = merged(sources, ...changes);
  const [finding, ...others] = check(result).filter((each) => each.kind === kind);
  expect(finding.title).toContain(title);
  expect(finding.consequence).toMatch(/^[^.]+\.$/);
  expect(finding.settled).toBe(false);
  expect(others).toEqual([]);

  // A fix that asks only starts from the text that is there, so it need not help as it stands.
  const fixes = finding.fixes.filter(({ ask, change }) => !ask || change.type !== 'route');
  // No package supplies a part of Summoner's SDK, so that finding can only be accepted.
  expect(fixes.length).toBeGreaterThan(title.includes('imports summoner.') ? 0 : 1);
  for (const fix of fixes) {
    const after = check(merge(applyFix(result.plan, fix), sources));
    expect(after.find(({ id }) => id === finding.id)?.settled ?? true, fix.label).toBe(true);
    expect(
      after.filter(({ id, severity }) => severity === 'error' && id !== finding.id),
      fix.label,
    ).toEqual([]);
  }
});

const examples = readdirSync(join(packageRoot, 'agents'))
  .map((name) => name.replace('agent_', ''))
  .filter((name) => ['agent.ts', 'agent.py'].some((entry) => existsSync(join(exampleFolder(name), entry))));

test.each(examples)('the example %s has no findings', (name) => {
  expect(check(merged([example(name)])).map(({ title }) => title)).toEqual([]);
});

test.each(['Greeter', 'OrderDesk', 'Ticker', 'Turnstile'])("nor has Summoner's DNA of %s", (name) => {
  expect(check(merged([readSource(summonerDna(name))]))).toEqual([]);
});

test('a secret that is moved to the environment is in no file of the result', () => {
  const result = merged([python('P', `KEY = "${key}"`)], {
    type: 'moveSecret',
    strand: 'P',
    secret: 'agent.py:KEY',
    value: 'MY_KEY',
  });
  expect(sourceOf(result, 'P')).toMatch(/import os\n.*KEY = os\.environ\["MY_KEY"\]/s);
  expect([...mergedFolder(result.genome).values()].join()).not.toContain(key);
});

test('names from a star import of a helper are bound, and the helper is checked too', () => {
  const parent = genome('P', {
    'agent.py': 'from lib.tools import *\nprint(known, unknown)',
    'lib/tools.py': 'known = lost',
  });
  expect(check(merged([parent])).map(({ title, where }) => [title, where])).toEqual([
    ['P uses lost, which nothing defines', { file: 'strands/P/lib/tools.py', line: 1 }],
    ['P uses unknown, which nothing defines', { file: 'strands/P/agent.py', line: 2 }],
  ]);
});

test("an import from outside the agent's folder is an error", () => {
  const [finding] = check(merged([typescript('T', "import '../shared.ts';")]));
  expect(finding).toMatchObject({
    severity: 'error',
    title: 'T imports ../shared.ts, which is not among its files',
  });
});

test('a package that an included requirements file names is required', () => {
  const files = { 'requirements.txt': '-r more/base.txt', 'more/base.txt': 'PyYAML' };
  expect(check(merged([python('P', 'import yaml', files)]))).toEqual([]);
});

test('a state in a constant that a route is made from may be where the agent starts', () => {
  const body = `START = "a"\nLAST = ["c"]\n@agent.upload_states()\nasync def up(msg):\n    return START\n@agent.receive(f"{START} --> b")\nasync def one(msg):\n    pass\n${receiver('b --> c', 'pass', 'two')}`;
  expect(check(merged([python('P', body)]))).toEqual([]);
});
