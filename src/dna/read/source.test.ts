import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { check } from '../check/index.ts';
import { strandRequirements } from '../requirements.ts';
import { withoutSecrets } from '../secrets.ts';
import { merged, scratch } from '../test-support/agents.ts';
import { writeDocument } from '../write/document.ts';
import { readSource } from './source.ts';

const pathsOf = (genome) => [...genome.strands[0].files.keys()].sort();
const titlesOf = (genome) => check(merged([genome])).map(({ title }) => title);

describe('what the entry imports is source, whatever its name', () => {
  test('in Python', () => {
    const source = {
      'agent.py': 'from app.logs.setup import WORD\nfrom state.machine import step\nimport logs',
      'app/__init__.py': '',
      'app/logs/setup.py': 'WORD = 1',
      'app/logs/format.yaml': '',
      'logs/__init__.py': '',
      'state/machine.py': 'from . import rules\ndef step(): pass',
      'state/rules.py': '',
    };
    const rest = ['app/logs/a.log', 'logs/a.txt', 'state/memory.json', 'state/made.py', 'lib/logs/a.txt'];
    const genome = readSource(scratch({ ...source, ...Object.fromEntries(rest.map((path) => [path, ''])) }));
    expect(pathsOf(genome)).toEqual(Object.keys(source).sort());
    expect(genome.leftOut.map(({ path }) => path)).toEqual([
      'app/logs/a.log',
      'lib/logs/',
      'logs/',
      'state/',
    ]);
    expect(titlesOf(genome)).toEqual([]);
  });

  test('in TypeScript, but never a file of secrets', () => {
    const source = {
      'agent.ts': ['.made/a.ts', 'state/start.json', 'b.test.ts', '.env.ts']
        .map((path) => `import './${path}';`)
        .join('\n'),
      '.made/a.ts': "import '../logs/log.ts';",
      'logs/log.ts': '',
      'state/start.json': '{}',
      'b.test.ts': '',
    };
    const genome = readSource(scratch({ ...source, '.env.ts': '', 'agent.test.ts': '' }));
    expect(pathsOf(genome)).toEqual(Object.keys(source).sort());
    expect(titlesOf(genome)).toEqual(['Scratch imports ./.env.ts, which is not among its files']);
  });

  test('and a module that its package lacks is an error', () => {
    const genome = readSource(scratch({ 'agent.py': 'import app.gone.deep', 'app/__init__.py': '' }));
    expect(titlesOf(genome)).toEqual(['Scratch imports app.gone.deep, which is not among its files']);
  });
});

describe('requirements outside the folder', () => {
  const agentIn = (files, requirements) =>
    readSource(
      join(
        scratch({ ...files, 'agents/agent_A/agent.py': '', 'agents/agent_A/requirements.txt': requirements }),
        'agents',
        'agent_A',
      ),
    );

  test('are carried, with what they include in turn', () => {
    const genome = agentIn(
      {
        'requirements.txt': 'rich>=13 # colours\n--requirement=deps/requirements.txt\n-c deps/pins.in\n',
        'deps/requirements.txt': 'httpx[http2]; python_version > "3"\n-r ../requirements.txt\n',
        'deps/pins.in': 'rich==13.0\n',
      },
      '-r ../../requirements.txt  # shared\nyarl\n',
    );
    expect(strandRequirements(genome.strands[0])).toEqual([
      'rich>=13',
      'httpx[http2]; python_version > "3"',
      '-c included-pins.txt',
      'yarl',
    ]);
    expect(genome.strands[0].files.get('included-pins.txt')).toBe('rich==13.0\n');
    expect(titlesOf(genome)).toEqual([]);
  });

  test('are errors when they are missing, are packages, or may hold a secret', () => {
    const files = {
      '.env': 'hush',
      'notes.txt': 'KEY=hush',
      'index.txt': '-i https://me:hush@localhost/simple',
    };
    const named = ['../../.env', '../../notes.txt', '../../index.txt', 'gone.txt'];
    const genome = agentIn(files, `${named.map((path) => `-r ${path}\n`).join('')}-e ../lib\n-e ./\n`);
    expect(titlesOf(genome)).toEqual(
      [...named, '../lib'].map((path) => `A installs from ${path}, which is not among its files`),
    );
    expect(writeDocument(genome)).not.toContain('hush');
  });

  test('are errors in package.json too', () => {
    const folder = scratch({
      'agent.ts': '',
      'own/package.json': '{}',
      'package.json': '{"dependencies": {"a": "file:../a", "b": "file:own"}}',
    });
    expect(titlesOf(readSource(folder))).toEqual([
      'Scratch installs from ../a, which is not among its files',
    ]);
  });
});

test('a file or an argument that the code needs, and DNA lacks, is a to-do', () => {
  const folder = scratch({
    'agent.py':
      'import lib.a\nopen("keys/me.key"), open("./.config/a.json"), open("../shared.csv"), open("state/a.json"), open("table.csv"), print("../")',
    'lib/a.py': 'open("../table.csv")',
    'agent.json': '{"args": ["--key=sk-0123456789abcdefghij"]}',
    'keys/me.key': '',
    'keys/unused.key': '',
    '.config/a.json': '',
    'state/a.json': '',
    'table.csv': '',
  });
  expect(titlesOf(withoutSecrets(readSource(folder)))).toEqual([
    'Scratch had a secret in its arguments',
    'Scratch names keys/me.key, which DNA leaves out',
    'Scratch names ./.config/a.json, which DNA leaves out',
    'Scratch names ../shared.csv, which is outside its folder',
  ]);
});
