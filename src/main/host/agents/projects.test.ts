import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { folderWith } from '../../../client/test-support/setup.ts';
import { copyAgentFolder } from '../../../deployment/scratch/copy-agent.ts';
import { findPython } from '../../../launch/install/interpreter.ts';
import { readAgentFolder } from '../../../workspace/agents/folders.ts';
import { agentsHost } from './test-support/agents.ts';

const filesIn = (folder) => readdirSync(folder, { recursive: true }).sort();

/** A requirements file that makes a folder the only registry, and pins the first of its packages by hash. */
async function hashedRequirements(packages: Record<string, string>): Promise<string> {
  const registry = folderWith();
  const script = join(import.meta.dirname, '../../../runner/python/test-support/make_wheel.py');
  for (const names of Object.entries(packages))
    execFileSync((await findPython()).path, [script, registry, ...names]);
  const [wheel] = readdirSync(registry).sort();
  const hash = createHash('sha256')
    .update(readFileSync(join(registry, wheel)))
    .digest('hex');
  const [name, version] = wheel.split('-');
  return `--no-index\n--find-links ${pathToFileURL(registry)}\n${name}==${version} --hash=sha256:${hash}\n`;
}

test('a linked project installs, asks for its key, reads input, reloads, and is never written to', async () => {
  const { agents, status, printed, workspace } = await agentsHost();
  const source = folderWith({
    'requirements.txt': await hashedRequirements({ apple: 'apple', 'python-dotenv': 'dotenv' }),
    'pyproject.toml': '[project]\nname = "desk"\nversion = "1.2"\nscripts.desk = "desk.cli:main"\n',
    'src/desk/__init__.py': '',
    'src/logging.py': 'raise SystemExit("This hid the standard library.")\n',
    'src/desk/words.py': 'GREETING = "hello"\n',
    'src/desk/cli.py': [
      'import logging, os, sys, apple, dotenv',
      'from importlib.metadata import version',
      'from .words import GREETING',
      'def main():',
      '    os.environ["DESK_API_KEY"]',
      '    print(GREETING, version("desk"), *sys.argv[1:])',
      '    print("heard", input())',
    ].join('\n'),
  });
  const before = filesIn(source);
  const { imported } = await agents.importNew({ source, name: 'Desk', link: true });
  expect(imported).toMatchObject([{ kind: 'project', entry: 'desk', linked: true, untrusted: source }]);
  const name = 'Desk';
  await agents.trust({ name });
  await agents.config.change({ name, args: ['two words'] });
  await agents.start({ names: [name], wait: true });
  await status(name).toMatchObject({
    type: 'crashed',
    error: { code: 'missing_key', context: { variable: 'DESK_API_KEY' }, where: { line: 5 } },
  });

  await agents.secrets.set({ name: 'DESK_API_KEY', value: 'a-secret-value' });
  await agents.secrets.give({ name: 'DESK_API_KEY', agents: [name] });
  await agents.start({ names: [name] });
  await printed(name, /hello 1\.2 two words/);
  await status(name).toEqual({ type: 'off_relay' });
  await agents.terminal.write({ name, text: 'a question\r' });
  await printed(name, /heard a question/);
  await status(name).toEqual({ type: 'exited' });
  await agents.config.change({ name, instrument: true });
  expect((await agents.get({ name })).status).toEqual({ type: 'exited' });
  await agents.config.change({ name, instrument: false });
  writeFileSync(join(source, 'src/desk/words.py'), 'GREETING = "saved"\n');
  await printed(name, /saved 1\.2/);

  const copy = readAgentFolder(await copyAgentFolder(imported[0].folder, folderWith()));
  expect(copy.root).not.toBe(source);
  expect(filesIn(copy.root)).toEqual(before);
  await agents.remove({ name });
  await agents.trash.empty();
  expect(existsSync(join(workspace.agents, 'agent_Desk'))).toBe(false);
  expect(filesIn(source)).toEqual(before);
});

test('a project with several entries waits for a choice, and a refusal of its call names the key', async () => {
  const { agents, status, printed } = await agentsHost();
  await using provider = createServer((_, response) => response.writeHead(401).end('{}')).listen(
    0,
    '127.0.0.1',
  );
  await once(provider, 'listening');
  const source = folderWith({
    'package.json': JSON.stringify({ scripts: { chat: 'node chat.mjs', batch: 'node batch.mjs' } }),
    '.env': `ANTHROPIC_BASE_URL=http://127.0.0.1:${provider.address().port}\nANTHROPIC_API_KEY=\n`,
    'chat.mjs': `console.log('asked', process.argv[2]);
      const { status } = await fetch(process.env.ANTHROPIC_BASE_URL + '/v1/models');
      throw new Error('status ' + status);`,
  });
  const name = 'Bot';
  await agents.importNew({ source, name });
  await agents.trust({ name });
  await status(name).toMatchObject({ type: 'broken', error: { code: 'unclear_entry' } });
  await expect(agents.config.change({ name, entry: 'chta' })).rejects.toThrow('Did you mean "chat"');
  await agents.config.change({ name, entry: 'chat', args: ['why; not?'] });
  await agents.start({ names: [name] });
  await printed(name, /asked why; not\?/);
  await status(name).toMatchObject({
    error: {
      code: 'missing_key',
      hint: 'It ended with: Error: status 401',
      context: { variable: 'ANTHROPIC_API_KEY' },
    },
  });
});

test('an agent.py that imports from its own package joins the relay, and one that has no use for it runs', async () => {
  const { write, start, status } = await agentsHost();
  write('Rel', {
    '__init__.py': 'from . import agent\n',
    'tools.py': 'NAME = "Rel"\n',
    'agent.py': `from summoner.client import SummonerClient\nfrom .tools import NAME\nclient = SummonerClient(name=NAME)\nif __name__ == "__main__":\n    client.run()\n`,
  });
  write('Plain', { 'agent.py': 'input()\n' });
  await Promise.all([start('Rel'), start('Plain')]);
  await status('Rel').toMatchObject({ type: 'connected' });
  await status('Plain').toEqual({ type: 'off_relay' });
});

test("a member of a repository is taken by its name, without a pipe, and with its own .env over the top's", async () => {
  const { agents, printed } = await agentsHost();
  const source = folderWith({
    'package.json': JSON.stringify({ workspaces: ['apps/*'] }),
    '.env': 'WHO=top\n',
    'apps/a/package.json': '{}',
    'apps/a/index.js': 'console.log("I am", process.env.WHO);',
    'apps/a/.env': 'WHO=member\n',
  });
  if (process.platform !== 'win32') execFileSync('mkfifo', [join(source, 'pipe')]);
  await agents.importNew({ source, name: 'a' });
  await agents.trust({ name: 'a' });
  await agents.start({ names: ['a'] });
  await printed('a', /I am member/);

  const withExample = folderWith({ 'main.py': '', 'foo/requirements.txt': '', 'foo/demo.py': 'print(1)' });
  expect((await agents.importNew({ source: withExample, name: 'foo' })).imported).toMatchObject([
    { entry: 'demo.py' },
  ]);

  const linking = folderWith({ 'agent.json': '{"project": "code"}' });
  symlinkSync(withExample, join(linking, 'code'), 'junction');
  await expect(agents.importNew({ source: linking })).rejects.toThrow('only links to');
});

test('a served project names the key that it lacks, whether as it loads or once it is asked', async () => {
  const { write, start, status, agents, api } = await agentsHost();
  const lack = "throw new Error('Set the variable SEARCH_API_KEY, which is missing.');";
  const config = { 'agent.json': { serve: 'bot.js:reply' }, 'package.json': { type: 'module' } };
  write('Early', { ...config, 'bot.js': `export function reply(question) {}\n${lack}` });
  write('Late', { ...config, 'bot.js': `export function reply(question) { ${lack} }` });
  await Promise.all([start('Early'), start('Late')]);
  const named = { code: 'missing_key', context: { variable: 'SEARCH_API_KEY' } };
  await status('Early').toMatchObject({ error: named });
  await api.chat.send({ agent: 'Late', payload: '"Hello"' });
  await expect.poll(async () => (await agents.get({ name: 'Late' })).missingKey).toMatchObject(named);
});
