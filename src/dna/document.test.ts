import { cpSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { defaultLimits } from '../base/limits.ts';
import { startTestRelay } from '../testing/index.ts';
import { check } from './check/index.ts';
import { readDocument } from './read/document.ts';
import { genomeShape, readAgentShape, readGeneSource } from './read/shape.ts';
import { readSource } from './read/source.ts';
import { withoutSecrets } from './secrets.ts';
import {
  example,
  exampleFolder,
  merged,
  python,
  saved,
  scratch,
  sourceOf,
  summonerDna,
} from './test-support/agents.ts';
import { writeDocument } from './write/document.ts';
import { mergedFolder } from './write/merged-folder.ts';

const read = (data, options = {}) =>
  readDocument(data, { file: 'x.json', from: { kind: 'file', name: 'x.json' }, ...options });
const spliced = merged(
  ['Door', 'Turnstile', 'Greeter', 'Ticker'].map(example),
  { type: 'fuses', value: [['Greeter', 'Ticker']] },
  { type: 'winner', clash: 'route_clash:Greeter+Ticker:ping', value: 'Greeter' },
  { type: 'share', gene: 'Greeter/refuse_blocked', value: ['Turnstile'] },
  {
    type: 'hookOrder',
    group: 'Turnstile',
    direction: 'receive',
    value: ['Greeter/refuse_blocked', 'Turnstile/require_object'],
  },
  { type: 'drop', gene: 'Door/farewell', value: true },
  { type: 'addRequirement', strand: 'Door', value: 'left-pad@1' },
  { type: 'hearing', value: false },
).genome;

describe('a round trip', () => {
  test('through DNA and through a folder loses nothing', () => {
    const again = (source) => merged([source]).genome;
    expect(writeDocument(again(read(writeDocument(spliced))))).toBe(writeDocument(spliced));
    expect(mergedFolder(again(readSource(saved(spliced))))).toEqual(mergedFolder(spliced));
  });

  test('keeps the wiring of a merge whose strands must be renamed', () => {
    const { wiring } = merged([spliced, spliced]).genome;
    expect(wiring.fuses).toContainEqual(['Greeter_2', 'Ticker_2']);
    expect(wiring.winners['route_clash:Greeter_2+Ticker_2:ping']).toBe('Greeter_2');
    expect(wiring.shared_hooks['Greeter_2/refuse_blocked']).toEqual(['Turnstile_2']);
    expect(wiring.hook_order['Turnstile_2:receive']).toEqual([
      'Greeter_2/refuse_blocked',
      'Turnstile_2/require_object',
    ]);
  });

  test('keeps data byte for byte', () => {
    const data = { 'a.bin': Buffer.from([0, 255, 1]), 'table.csv': '\ufeffa,b\r\n1,2\r\n', 'é/ü.txt': '' };
    const { files } = read(writeDocument(readSource(scratch({ 'agent.py': '', ...data })))).strands[0];
    expect(Object.fromEntries(files)).toEqual({ 'agent.py': '', ...data });
  });

  test.each([
    ['a byte-order mark', (text) => Buffer.from(`\ufeff${text}`)],
    ['CRLF', (text) => Buffer.from(text.replaceAll('\n', '\r\n'))],
    ['CRLF inside its sources', (text) => Buffer.from(text.replace(/(?<!\\)\\n/g, '\\r\\n'))],
    ['UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ])('is the same with %s', (_, save) => {
    for (const text of [writeDocument(example('Turnstile')), readFileSync(summonerDna('Ticker'), 'utf8')]) {
      expect(read(save(text)).strands).toEqual(read(text).strands);
    }
  });
});

describe('export', () => {
  test('leaves out secrets, state, logs and keys, and says so', () => {
    const pem = `-----BEGIN PRIVATE KEY-----\n${'A'.repeat(64)}\n-----END PRIVATE KEY-----`;
    const folder = scratch({
      'agent.py': `KEY = """${pem}"""`,
      'agent.json': '{"args": ["-v"], "env": {"MODE": "fast", "API_TOKEN": "hush-hush"}}',
      '.env': 'A=hush',
      'state/memory.json': 'hush',
      'logs/a.txt': 'hush',
      'run.log': 'hush',
      'identity.pem': pem,
      'jwk.json': '{"kty": "OKP", "d": "hush"}',
      '__pycache__/a.pyc': '',
      'lib/state/machine.py': '',
    });
    symlinkSync(join(scratch({ outside: 'hush' }), 'outside'), join(folder, 'link'));
    symlinkSync('.env', join(folder, 'settings'));
    const clean = withoutSecrets(readSource(folder));
    expect([...clean.strands[0].files.keys()]).toEqual(['agent.py', 'lib/state/machine.py']);
    expect(clean.strands[0]).toMatchObject({ args: ['-v'], env: { MODE: 'fast' } });
    expect(clean.leftOut.map(({ path }) => path).join(' ')).toBe(
      '.env identity.pem jwk.json link logs/ run.log settings state/ agent.py agent.json',
    );
    expect(writeDocument(clean)).not.toMatch(/hush|AAAA/);
  });

  test.each(['Greeter', 'OrderDesk', 'Ticker', 'Turnstile'])(
    "gives Summoner's own entries for %s",
    (name) => {
      const [context, ...ours] = JSON.parse(writeDocument(example(name)));
      const [recorded, ...theirs] = JSON.parse(readFileSync(summonerDna(name), 'utf8'));
      expect(ours.pop().type).toBe('__conclave__');
      expect(ours).toEqual(theirs);
      expect(context).toMatchObject({
        type: '__context__',
        var_name: recorded.var_name,
        globals: recorded.globals,
      });
    },
  );

  test("gives Summoner a Trigger, whatever the agent's name for it", () => {
    const body =
      'Signals = flow.triggers()\n@agent.send("a", on_triggers={Signals.ok})\nasync def out(): pass';
    const [context] = JSON.parse(writeDocument(python('P', body)));
    expect(context.recipes.Trigger).toBe('load_triggers(json_dict={"ok": None, "no": None})');
  });

  test('names the file that makes it too large', () => {
    const folder = scratch({ 'agent.py': '', 'big.bin': Buffer.alloc(900) });
    expect(() => writeDocument(readSource(folder), 1000)).toThrow(/limit of 1000 bytes.*big\.bin/);
    expect(() => readSource(folder, { limits: { ...defaultLimits, dnaBytes: 800 } })).toThrow(
      /big\.bin.*limit is 800/,
    );
  });
});

describe('DNA without files', () => {
  const sender = (fields) => ({
    type: 'send',
    route: 'a',
    fn_name: 'out',
    source: 'async def out():\n    return 1\n',
    ...fields,
  });
  const rebuilt = (...entries) => merged([read(JSON.stringify(entries))]);

  test('keeps floats, big integers and infinities in its globals', () => {
    const text = `[{"type": "__context__", "globals": {"A": [10.0, 12345678901234567890, -Infinity, NaN, "NaN"], "B": {"2": true, "1": null}}}, ${JSON.stringify(sender())}]`;
    expect(sourceOf(merged([read(text)]), 'x')).toContain(
      'A = [10.0, 12345678901234567890, -1e999, float("nan"), "NaN"]\nB = {"2": True, "1": None}',
    );
  });

  test('with no context, gets the imports that are well known, and asks for the rest', () => {
    const [, ...handlers] = JSON.parse(readFileSync(summonerDna('Greeter'), 'utf8'));
    const result = rebuilt(...handlers);
    expect(sourceOf(result, 'x')).toMatch(/from typing import Any\n.*import asyncio\n/s);
    expect(
      check(result)
        .map(({ id }) => id.split(':').at(-1))
        .sort(),
    ).toEqual(['BLOCKED', 'NAME', 'capwords', 'greeted', 'outbox']);
  });

  test('recovers an inline guard from the line that Summoner recorded', () => {
    const line = '@agent.send("a", every=1, run_while=lambda: len([1, 2]) > 1)\n';
    const guard = {
      every: 1,
      run_while_kind: 'callable',
      run_while_name: '__main__:<lambda>',
      run_while_source: line,
    };
    const { groups } = rebuilt(sender({ ...guard, source: `${line}async def out():\n    return 1\n` }));
    expect(groups[0].genes[0].shape).toMatchObject({ every: 1, runWhile: 'lambda: len([1, 2]) > 1' });
  });

  test.each([
    ['a==()==>b', { stem: '=', brackets: ['(', ')'], separator: ',', tip: '>' }],
    ['a==(/not(x,y))==>b;c', { stem: '=', brackets: ['(', ')'], separator: ';', tip: '>' }],
    ['a+né..[[]]..>>/all', { stem: '.', brackets: ['[[', ']]'], separator: '+', tip: '>>' }],
    ['~~<f|g>~~*b', { stem: '~', brackets: ['<', '>'], separator: '|', tip: '*' }],
  ])('infers an arrow style from the key %s', (route_key, style) => {
    const { groups } = rebuilt(sender({ route: route_key, route_key, on_actions: ['Move'] }));
    expect(groups[0]).toMatchObject({ flow: true, styles: [style] });
  });

  test('runs a handler that stood in a function, and called its triggers and imports by other names', async () => {
    const context = { type: '__context__', imports: ['import urllib.parse'], globals: { total: 0 } };
    const source = `    @bot.receive("--> on")
    async def hear(message):
        nonlocal total
        total += 1
        text = """a
    b"""
        return Move(getattr(Signals, "heard"), data=[total, parse.quote(text)])
`;
    const result = rebuilt(
      context,
      { type: 'receive', route: '--> on', route_key: '--[]-->on', fn_name: 'hear', source },
      sender({ route: '', on_actions: ['Move'], use_data: true, source: 'async def out(data): return data' }),
    );
    expect(check(result)).toEqual([]);
    await using relay = await startTestRelay();
    await relay.start(saved(result.genome));
    relay.send('hello');
    expect(await relay.next()).toEqual([1, 'a%0A%20%20%20%20b']);
  });

  test('lists a handler of an unknown type as left out', () => {
    expect(rebuilt(sender(), sender({ type: 'Send' })).genome.leftOut).toEqual([
      { strand: 'x', path: 'entry 2', reason: `Its type, "Send", is not a handler's.` },
    ]);
  });

  test('asks for the object of a method', () => {
    const result = rebuilt(sender({ source: '    async def out(self):\n        return self.count\n' }));
    expect(check(result).map(({ title }) => title)).toEqual(['x uses self, which nothing defines']);
  });
});

describe('refusals', () => {
  const good = writeDocument(example('Turnstile'));
  const changed = (change) => {
    const entries = JSON.parse(good);
    change(entries.at(-1), entries);
    return JSON.stringify(entries);
  };
  const withFile = (path) =>
    changed((ours) => Object.assign(ours.strands[0].files, { [path]: { text: '' } }));
  const ours = String.raw`Entry 11 \(__conclave__\), `;

  test.each([
    ['cut short', good.slice(0, good.indexOf('async def commit')), 'bad_json', 'Entry 3, source: '],
    ['empty', '', 'bad_json', 'may be empty'],
    [
      'too deep',
      `[{"type": "__context__", "globals": {"deep": ${'['.repeat(5000)}`,
      'too_deep',
      'Entry 1, globals.deep',
    ],
    [
      'newer',
      changed((entry) => Object.assign(entry, { version: 2, strands: 5 })),
      'newer_format',
      `${ours}version: `,
    ],
    ['not a list', '{}', 'bad_dna', 'not DNA'],
    ['without handlers', '[]', 'bad_dna', 'no handlers'],
    ['with a bare entry', '[1]', 'bad_dna', 'Entry 1, type'],
    [
      'without a route',
      changed((_, all) => delete all[6].route),
      'bad_dna',
      String.raw`Entry 7 \(send\), route: `,
    ],
    [
      'with a bad strand name',
      changed((entry) => (entry.strands[0].name = '../up')),
      'bad_dna',
      `${ours}strands.0.name: `,
    ],
    [
      'with its entry outside',
      changed((entry) => (entry.strands[0].entry = '../a.py')),
      'bad_dna',
      `${ours}strands.0.entry: .*outside`,
    ],
    [
      'with a gene outside',
      changed((entry) => (entry.strands[0].genes[0].file = '/a.py')),
      'bad_dna',
      'genes.0.file: .*outside',
    ],
    [
      'with a stray fuse',
      changed((entry) => (entry.fuses = [['Turnstile', 'Ghost']])),
      'bad_dna',
      `${ours}fuses: .*Ghost`,
    ],
    [
      'with bad base64',
      changed((entry) => (entry.strands[0].files.a = { base64: '!' })),
      'bad_dna',
      'strands.0.files.a',
    ],
    ...['../up', 'a/../../up', '/etc/up', 'C:\\up', '..\\up'].map((path) => [
      `naming ${path}`,
      withFile(path),
      'bad_dna',
      `${ours}strands.0.files: .*outside`,
    ]),
    ...['', 'a//b', 'nul.txt', 'a\0', 'Agent.py', 'agent.py/a'].map((path) => [
      `naming ${JSON.stringify(path)}`,
      withFile(path),
      'bad_dna',
      `${ours}strands.0.files: `,
    ]),
  ])('DNA that is %s', (_, text, code, message) => {
    expect(() => read(text)).toThrow(
      expect.objectContaining({ code, message: expect.stringMatching(new RegExp(`^x.json.*${message}`)) }),
    );
  });

  test('DNA that is too large', () => {
    expect(() => read(good, { limits: { ...defaultLimits, dnaBytes: 100 } })).toThrow(/the limit is 100/);
  });
});

test("a stopped agent's shape and genes are read from its source", () => {
  expect(readAgentShape(exampleFolder('Ticker')).strands[0].genes[3]).toEqual({
    kind: 'sender',
    id: 'tick',
    name: 'tick',
    route: 'tick',
    every: 0.05,
    runWhile: 'still_counting',
    source: { file: 'agent.py', line: expect.any(Number) },
  });
  const folder = saved(spliced);
  const { file, line, text } = readGeneSource(folder, 'Greeter+Ticker', 'Ticker/tick');
  expect(file).toBe('strands/Ticker/agent.py');
  expect(
    readFileSync(join(folder, file), 'utf8')
      .split('\n')
      .slice(line - 1)
      .join('\n')
      .startsWith(text),
  ).toBe(true);
});

test('version 1 of DNA and of a merged folder still opens, and runs', async () => {
  const fixtures = join(import.meta.dirname, 'fixtures', 'v1');
  const folder = scratch();
  cpSync(join(fixtures, 'agent_Pair'), folder, { recursive: true });
  const [fromFolder, fromDna] = [readSource(folder), readSource(join(fixtures, 'dna.json'))];
  expect(fromDna.strands).toEqual(fromFolder.strands);
  expect(fromDna.wiring).toEqual(fromFolder.wiring);
  expect(fromDna.strands[0].ancestor.get('agent.ts')).toContain("'ding'");
  expect(genomeShape(fromDna).strands.map(({ genes }) => genes.map(({ id }) => id))).toEqual([
    ['ring', 'Seal/seal'],
    ['seal'],
  ]);

  await using relay = await startTestRelay();
  await relay.start(folder);
  expect(await relay.next()).toEqual({ sealed: 'dong' });
});

describe.each<[string, (text: string) => Buffer]>([
  ['a byte-order mark and CRLF', (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`)],
  ['UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['big-endian UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
])('files saved with %s', (_, save) => {
  const savedFolder = (files: Record<string, string>) =>
    scratch(Object.fromEntries(Object.entries(files).map(([path, text]) => [path, save(text)])));

  test('give their genes, triggers and requirements, whatever they are called', () => {
    const folder = savedFolder({
      'agent.py': `# Café\n\nTrigger = load_triggers("signals.txt")\n@agent.receive("café")\nasync def hear(_): pass\n`,
      'signals.txt': 'ok\n\n\tfine # très bien\n',
      'requirements.txt': '-r base.txt\n',
      'base.txt': 'left>=1,\\\n<2\n\nright\n',
    });
    expect(JSON.parse(writeDocument(readSource(folder))).at(-1).strands).toMatchObject([
      {
        genes: [{ route: 'café' }],
        triggers: { ok: { fine: null } },
        requirements: ['left>=1, <2', 'right'],
      },
    ]);
  });

  test('do not take a private key or a stored secret into DNA', () => {
    const folder = savedFolder({
      'agent.py': '',
      'me.pem': '-----BEGIN PRIVATE KEY-----\nAAAA\n',
      'notes.txt': 'It is open-sesame.',
      'agent.json': '{"args": ["--key=sk-0123456789abcdefgh"]}',
    });
    const [strand] = withoutSecrets(readSource(folder), (text) => text.replace('open-sesame', '*')).strands;
    const carried = [...strand.files.values()].map((content) => Buffer.from(content).toString()).join();
    expect(carried.replaceAll('\0', '')).not.toMatch(/PRIVATE KEY|sesame/);
    expect(strand.args).toEqual(['--key=[secret]']);
  });
});

test('triggers or requirements that cannot be decoded are named, not taken for empty', () => {
  const latin = Buffer.from('ok # très bien\n', 'latin1');
  const source = { 'agent.py': 'from summoner.protocol.triggers import load_triggers\nload_triggers()' };
  expect(check(merged([readSource(scratch({ ...source, TRIGGERS: latin }))]))).toMatchObject([
    { kind: 'syntax_error', consequence: expect.stringContaining('not valid UTF-8') },
  ]);
  expect(() => writeDocument(readSource(scratch({ ...source, 'requirements.txt': latin })))).toThrow(
    /Scratch\/requirements\.txt:1: .*Save the file as UTF-8/,
  );
});
