import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith } from '../../client/test-support/setup.ts';
import { pythonScript, runOnTestRelay } from './test-support/python-agents.ts';

test.for<[string, Record<string, string | Buffer>, RegExp]>([
  [
    'source saved as UTF-16',
    { 'agent.py': Buffer.from(`\ufeff${pythonScript('')}`, 'utf16le') },
    /agent\.py.*Save it as UTF-8/,
  ],
  ['a syntax error', { 'agent.py': pythonScript('\nif True\n') }, /agent\.py:6: SyntaxError/],
  [
    'an error in a helper',
    { 'agent.py': pythonScript('\nimport helper'), 'helper.py': 'import json\njson.loads("{")' },
    /helper\.py:2: JSONDecodeError/,
  ],
  [
    'a handler that is not async',
    { 'agent.py': pythonScript('\nagent.receive("a")(print)') },
    /agent\.py:6: .*async def/,
  ],
  [
    'a decorator without its parentheses',
    { 'agent.py': pythonScript('\n@agent.upload_states\nasync def report(message): pass') },
    /agent\.py:6: .*Write @client\.upload_states\(\)/,
  ],
  [
    'a run that is not called',
    { 'agent.py': pythonScript('\n@agent.receive("a")\nasync def hear(message): pass', 'agent.run') },
    /agent\.py:8: .*never called run\(\)\. Add the parentheses/,
  ],
  [
    'a name that we lack',
    { 'agent.py': pythonScript('\nimport summoner.curl_tools') },
    /agent\.py:6: .*does not provide/,
  ],
  [
    'an undeclared import',
    { 'agent.py': pythonScript('\nimport not_installed_here') },
    /agent\.py:6: .*package not-installed-here is not installed.*--install/,
  ],
  [
    'a missing argument',
    {
      'agent.py': pythonScript(
        '\nimport argparse\np = argparse.ArgumentParser()\np.add_argument("qa")\np.parse_args()',
      ),
    },
    /refused its arguments: .*qa/,
  ],
  [
    'a malformed config',
    { 'agent.py': pythonScript('', 'agent.run(config_path="c.json")'), 'c.json': '{\n"port":,\n}' },
    /c\.json:2: This is not valid JSON/,
  ],
  [
    'malformed triggers',
    { 'agent.py': pythonScript('\nagent.flow().triggers()'), TRIGGERS: 'ok\nnot ok' },
    /TRIGGERS:2: .*not a trigger name/,
  ],
])('%s is named where it is', async ([, files, report]) => {
  const agent = await runOnTestRelay(folderWith(files));
  expect(await agent.exited).toBe(1);
  expect(agent.output()).toMatch(report);
  expect(agent.output()).not.toContain('launch.py');
});

test('a script runs as __main__, with its arguments, and may end without connecting', async () => {
  const folder = folderWith({ 'agent.py': pythonScript('', 'print(__name__, sys.argv[1:], __file__)') });
  const agent = await runOnTestRelay(folder, { args: ['--name', 'a b'] });
  expect(await agent.exited).toBe(0);
  expect(agent.output()).toContain(`__main__ ['--name', 'a b'] ${join(folder, 'agent.py')}`);
});

test('a script that skips run() on purpose is told so, and has not failed', async () => {
  const source = pythonScript(
    '\n@agent.receive("a")\nasync def hear(message): pass',
    'if sys.argv[1:]: agent.run()',
  );
  const agent = await runOnTestRelay(folderWith({ 'agent.py': source }));
  expect(await agent.exited).toBe(0);
  expect(agent.output()).toContain('ended without calling its run()');
});

test("the repository's config is found from the agent's own folder", async () => {
  const root = folderWith({
    'configs/client_config.json': '{"logger": {"console_log_format": "[root config] %(message)s"}}',
    'agents/agent_A/agent.py': pythonScript(
      '\nagent.loop.call_soon(lambda: agent.logger.info(os.getcwd()))',
      'agent.run(config_path="configs/client_config.json")',
    ),
  });
  const folder = join(root, 'agents', 'agent_A');
  const agent = await runOnTestRelay(folder);
  await agent.connected();
  await expect.poll(agent.output).toContain(`[root config] ${folder}`);
});

test("a script that names its files from the repository's root runs there", async () => {
  const root = folderWith({
    'agents/agent_A/id.txt': 'found it',
    'agents/agent_A/agent.py': 'print(open("agents/agent_A/id.txt").read())',
  });
  const agent = await runOnTestRelay(join(root, 'agents', 'agent_A'));
  expect(await agent.exited).toBe(0);
  expect(agent.output()).toContain('found it');
});

test('with no Python on the machine, the error says what to install', async () => {
  const agent = await runOnTestRelay(folderWith({ 'agent.py': '' }), {
    env: { PATH: folderWith(), CONCLAVE_PYTHON: undefined },
  });
  expect(await agent.exited).toBe(1);
  expect(agent.output()).toMatch(/needs Python 3\.9 or later.*Install it/);
});
