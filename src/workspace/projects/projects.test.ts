import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith } from '../../client/test-support/setup.ts';
import { readAgentFolder } from '../agents/folders.ts';
import { locateWorkspace } from '../workspace.ts';
import { findEntries } from './entries.ts';
import { findProjects, homeOfProject } from './find.ts';
import { checkOffer } from './packages.ts';
import { readPythonNeeds } from './python-needs.ts';

const guarded = 'def main(): ...\nif __name__ == "__main__":\n    main()\n';
const summoner = `from summoner.client import SummonerClient\n${guarded}`;
const pyproject = (name, rest = '') => `[project]\nname = "${name}"\nversion = "1"\n${rest}\n`;

test.each([
  ['main.py beside a module with a guard', { 'main.py': 'print(1)', 'tools.py': guarded }, ['main.py']],
  [
    'two programs',
    { 'chat.py': guarded, 'batch.py': guarded, 'tests/run.py': guarded },
    ['batch.py', 'chat.py'],
  ],
  [
    'a module that the program imports',
    { 'bot.py': `import kit\n${guarded}`, 'kit.py': guarded },
    ['bot.py'],
  ],
  ['a script with no guard', { 'ask.py': 'print(input())', 'names.py': 'A = 1' }, ['ask.py']],
  ['a package', { 'src/bot/__main__.py': 'print(1)', 'scripts/seed.py': guarded }, ['src/bot/__main__.py']],
  [
    'scripts that share a function or only train',
    {
      'pyproject.toml': pyproject(
        'c',
        '[project.scripts]\nc = "c.main:run"\nrun_crew = "c.main:run"\ntrain = "c.main:train"',
      ),
    },
    ['c'],
  ],
  ["Poetry's scripts", { 'pyproject.toml': '[tool.poetry.scripts]\ngo = { callable = "a:b" }' }, ['go']],
  [
    "a graph, and uv's placeholder",
    {
      'langgraph.json': '{"graphs": {"g": "./src/g.py:graph"}}',
      'main.py': 'def main():\n    print("Hello from g!")\n\n\nif __name__ == "__main__":\n    main()\n',
    },
    ['src/g.py:graph'],
  ],
  [
    'a start script',
    { 'package.json': '{"scripts": {"start": "tsx a.ts", "dev": "tsx watch a.ts"}}' },
    ['start'],
  ],
  ['only a main file', { 'package.json': '{"main": "./bot.js"}', 'bot.js': '' }, ['bot.js']],
  [
    'an ADK agent beside what deploys it and loads its data',
    { 'bot/agent.py': 'root_agent = Agent()', 'deployment/deploy.py': guarded, 'bot/kit/load.py': guarded },
    ['bot/agent.py:root_agent'],
  ],
  [
    'a script whose name only begins like a helper',
    { 'pyproject.toml': pyproject('t', 'scripts.trainer = "t:main"'), 'cli.py': guarded },
    ['trainer'],
  ],
  ['an agent.py with no guard', { 'agent.py': 'client.run()', 'reset_db.py': guarded }, ['agent.py']],
  ['a library', { 'pyproject.toml': pyproject('lib'), 'lib/__init__.py': 'A = 1' }, []],
])('the likely entries of %s', (_, files, expected) => {
  const likely = findEntries(folderWith(files)).filter((each) => each.likely);
  expect(likely.map(({ entry }) => entry)).toEqual(expected);
});

test.each([
  [{ 'agent.py': summoner, 'main.py': guarded }, { kind: 'python', entry: 'agent.py' }, undefined],
  [{ 'agent.py': 'import kit', 'kit.py': summoner }, { kind: 'python', entry: 'agent.py' }, undefined],
  [{ 'main.py': summoner }, { kind: 'python', entry: 'main.py' }, undefined],
  [{ 'agent.py': guarded }, { kind: 'python', entry: 'agent.py' }, true],
  [{ 'agent.py': 'A = 1', 'main.py': 'import agent' }, { kind: 'project', entry: 'main.py' }, true],
  [{ 'agent.py': 'import kit', 'reset_db.py': guarded }, { kind: 'python', entry: 'agent.py' }, true],
  [{ 'agent.py': guarded, 'main.py': 'import agent' }, { kind: 'python', entry: 'agent.py' }, true],
  [{ 'agent.py': 'import os, summoner.client', 'main.py': guarded }, { entry: 'agent.py' }, undefined],
  [
    { 'agent.ts': 'await make().run();', 'package.json': '{"scripts": {"start": "node agent.ts"}}' },
    { kind: 'typescript' },
    true,
  ],
  [{ 'main.py': 'app = FastAPI()' }, { program: { module: 'uvicorn', args: ['main:app'] } }, true],
  [{ 'a.py': guarded, 'b.py': guarded }, { problem: { code: 'unclear_entry' } }, undefined],
  [
    { 'main.py': '', 'agent.json': '{"entry": "mian.py"}' },
    { problem: { hint: 'Did you mean "main.py"?' } },
    undefined,
  ],
  [
    { 'main.py': '', 'pyproject.toml': '\n[project' },
    { problem: { code: 'bad_toml', where: { line: 2 } } },
    undefined,
  ],
  [{ 'agent.json': '{"project": "../gone"}' }, { problem: { code: 'no_project' } }, undefined],
])(
  'the source decides how a folder starts, and whether it joins the relay: %#',
  (files, expected, staysOffRelay) => {
    const folder = readAgentFolder(folderWith(files));
    expect(folder).toMatchObject(expected);
    expect(folder.staysOffRelay).toBe(staysOffRelay);
  },
);

const offered = (files) =>
  findProjects(folderWith(files), locateWorkspace(folderWith())).map(
    ({ path, name, byDefault }) => `${path === '.' ? '.' : `${path} as ${name}`}${byDefault ? ' *' : ''}`,
  );

test('a repository is offered as a list, in which names are unique', () => {
  const lessons = { 'learn/one/agent.py': summoner, 'more/one/agent.py': summoner };
  expect(offered({ 'server.py': guarded, 'agents/agent_A/agent.py': summoner, ...lessons })).toEqual([
    '.',
    'agents/agent_A as A *',
    'learn/one as learn-one *',
    'more/one as more-one *',
  ]);
  const page = { 'web/package.json': '{"scripts": {"start": "next start"}}' };
  expect(offered({ 'main.py': guarded, 'requirements.txt': '', 'kit/setup.py': guarded, ...page })).toEqual([
    '. *',
    'web as web',
  ]);
  const listing = (member) => ({ 'package.json': `{"workspaces": ["${member}"]}`, 'index.js': '', ...page });
  expect(offered(listing('web'))).toEqual(['.', 'web as web *']);
  expect(offered(listing('packages/*'))).toEqual(['. *', 'web as web']);
});

test("a monorepo's member installs from the lock file above it, and its siblings are never fetched", () => {
  const root = folderWith({
    'pyproject.toml': '[tool.uv.workspace]\nmembers = ["packages/*"]',
    'uv.lock': '',
    'packages/bot/pyproject.toml': pyproject('bot', 'dependencies = ["My_Kit[fast]", "rich"]'),
    'packages/kit/pyproject.toml': pyproject('my-kit', 'optional-dependencies.fast = ["orjson"]'),
  });
  const [bot, kit] = ['bot', 'kit'].map((name) => join(root, 'packages', name));
  expect(readPythonNeeds(bot)).toMatchObject({
    manager: { name: 'uv', folder: root, isLocked: true },
    declared: ['rich', 'orjson'],
    local: [bot, kit],
  });
  expect(homeOfProject(bot)).toBe(root);
});

test('a name with a source of its own is left to uv, also when that source has gone', () => {
  const sources =
    '[tool.uv.sources]\nkit = { path = "../gone" }\nlib = { git = "https://example.invalid/lib" }';
  const root = folderWith({
    'pyproject.toml': pyproject('bot', `dependencies = ["kit", "lib", "rich"]\n${sources}`),
  });
  expect(readPythonNeeds(root)).toMatchObject({
    manager: { name: 'uv' },
    declared: ['rich'],
    sourced: ['kit', 'lib'],
  });
});

test('`-e .` stands for what pyproject.toml declares, and inline metadata replaces both', () => {
  const root = folderWith({
    'requirements.txt': '-e .[cli]\nsix',
    'pyproject.toml': pyproject('bot', 'dependencies = ["a==1"]\noptional-dependencies.cli = ["click"]'),
    'alone.py':
      '# /// script\r\n# requires-python = ">=3.12"\r\n# dependencies = [\r\n#   "b",\r\n# ]\r\n# ///\r\n',
  });
  expect(readPythonNeeds(root)).toMatchObject({ listed: ['six'], declared: ['a==1', 'click'] });
  expect(readPythonNeeds(root, join(root, 'alone.py'))).toMatchObject({
    listed: [],
    declared: ['b'],
    python: { range: '>=3.12' },
  });
});

test.each([
  [
    'pdm.lock',
    `[[package]]\nname = "kit"\nversion = "1.5"\nextras = ["fast"]\ngroups = ["default"]\nmarker = "os_name == 'nt'"
[[package]]\nname = "lib"\nversion = "1"\ngroups = ["default"]\ngit = "https://example.invalid/lib"\nrevision = "abc"
[[package]]\nname = "pytest"\nversion = "8"\ngroups = ["dev"]`,
    [],
  ],
  [
    'Pipfile.lock',
    JSON.stringify({
      _meta: { sources: [{ name: 'ours', url: 'https://example.invalid/simple' }] },
      default: {
        kit: { version: '==1.5', extras: ['fast'], markers: "os_name == 'nt'" },
        lib: { git: 'https://example.invalid/lib', ref: 'abc' },
      },
      develop: { pytest: { version: '==8' } },
    }),
    ['--index-url https://example.invalid/simple'],
  ],
  [
    'Pipfile',
    `[packages]\nkit = { version = "==1.5", extras = ["fast"], markers = "os_name == 'nt'" }
lib = { git = "https://example.invalid/lib", ref = "abc" }\n[dev-packages]\npytest = "*"`,
    [],
  ],
])('%s is read as requirements, without those for development', (name, text, options) => {
  const root = folderWith({ [name]: text });
  expect(readPythonNeeds(root)).toMatchObject({
    source: join(root, name),
    listed: [...options, "kit[fast]==1.5 ; os_name == 'nt'", 'lib @ git+https://example.invalid/lib@abc'],
  });
});

test.each([
  ['holds it', { 'lib/kit/__init__.py': '' }, undefined],
  ['is named for it', { 'pyproject.toml': pyproject('kit') }, undefined],
  ['requires it under another name', { 'requirements.txt': 'acme-kit==2' }, undefined],
  [
    'lists it as optional',
    { 'pyproject.toml': pyproject('b', 'optional-dependencies.x = ["acme-kit>=2"]') },
    'acme-kit>=2',
  ],
  ['knows nothing of it', { 'requirements.txt': 'kit-extras' }, 'kit'],
])('the package offered for a missing module, where the project %s', (_, files, expected) => {
  const error = { code: 'missing_package', message: '', context: { module: 'kit', package: 'kit' } };
  expect(checkOffer(error, folderWith(files)).context?.package).toBe(expected);
});
