import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { agentsHost, alive, joinRelay, nodeScriptAgent, writeAgentFiles } from './test-support/agents.ts';

test('folders appear and vanish live, and a vanished agent is stopped', async () => {
  const { agents, write, start } = await agentsHost();
  const feed = await agents.watch();
  const until = async (names) => {
    while (String((await feed.next()).value.agents.map(({ name }) => name)) !== names);
  };
  await until('');
  const folder = write('Late', nodeScriptAgent(joinRelay));
  await until('Late');
  const { run } = await start('Late');
  rmSync(folder, { recursive: true });
  await until('');
  await expect.poll(() => alive([run.pid])).toEqual([]);
});

test('each broken folder names its own cause', async () => {
  const { write, start } = await agentsHost();
  const cases = [
    [{}, { code: 'no_entry' }],
    [{ 'agent.json': '{\n"args": [,]\n}' }, { code: 'bad_json', where: { line: 2 } }],
    [{ 'agent.json': '{\n\n"comand": []}' }, { hint: 'Did you mean "command"?', where: { line: 3 } }],
    [{ 'agent.json': '{"command": {"run": "x.py"}}' }, { code: 'bad_agent_config' }],
    [{ 'agent.json': '{"version": 2}' }, { code: 'newer_format' }],
    [{ 'agent.json': { command: ['no-such-program'] } }, { code: 'no_program' }],
    [nodeScriptAgent('', { cwd: 'missing' }), { code: 'bad_cwd' }],
  ];
  for (const [at, [files, error]] of cases.entries()) {
    write(`Bad${at}`, files);
    expect((await start(`Bad${at}`)).status).toMatchObject({ error });
  }
});

test('agent.json and .env are read as people save them', async () => {
  const { write, start, printed } = await agentsHost();
  const utf16 = (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le');
  const files = nodeScriptAgent('console.log(process.argv[2], process.env.WORD)', { args: ['déjà'] });
  write('Saved', {
    ...files,
    'agent.json': utf16(JSON.stringify(files['agent.json'], null, 2)),
    '.env': utf16('\nWORD="vu"\n'),
  });
  await start('Saved');
  await printed('Saved', /^déjà vu$/m);
});

test('the limit on a config holds for agent.json and .env, as it is set', async () => {
  const { api, agents, write, start } = await agentsHost();
  write('Wordy', nodeScriptAgent('', { description: 'x'.repeat(1_100_000), relay: false }));
  write('Padded', { ...nodeScriptAgent(''), '.env': `A=${'x'.repeat(2000)}` });
  expect((await start('Wordy')).status).toMatchObject({ type: 'broken', error: { code: 'too_large' } });
  await api.app.setLimits({ configBytes: 2_000_000 });
  expect((await agents.list()).agents.map(({ status }) => status.type)).toEqual(['stopped', 'stopped']);
  await api.app.setLimits({ configBytes: 1000 });
  expect((await start('Padded')).status).toMatchObject({ type: 'crashed', error: { code: 'too_large' } });
});

test('an unknown name is refused with a suggestion, before anything starts', async () => {
  const { agents, write } = await agentsHost();
  write('Turnstile', nodeScriptAgent(joinRelay));
  await expect(agents.start({ names: ['Turnstile', 'Turnstyle'] })).rejects.toThrow(
    'Did you mean "Turnstile"?',
  );
  expect((await agents.get({ name: 'Turnstile' })).status.type).toBe('stopped');
});

test("a save reloads an agent, even out of a crash, and the agent's own writes do not", async () => {
  const { agents, write, start, printed, status } = await agentsHost();
  const source = `
    import { writeFileSync } from 'node:fs';
    import { word } from './lib/word.mjs';
    const scribble = (...files) => { for (const file of files) writeFileSync(file, '// ' + Math.random()); };
    scribble('generated.mjs');
    await import('./generated.mjs');
    ${joinRelay}
    console.log('word', word);
    process.stdin.on('data', () => { scribble('dna.json', 'output.py'); console.log('scribbled'); });`;
  write('Live', { ...nodeScriptAgent(source), 'lib/word.mjs': 'export const word = 1;' });
  const { run } = await start('Live');
  await agents.terminal.write({ name: 'Live', text: '\r' });
  await printed('Live', /scribbled/);
  // Saving any file through the API checks for changed source at once.
  await agents.files.write({ name: 'Live', path: 'notes.md', text: '' });
  expect(await agents.get({ name: 'Live' })).toMatchObject({ run, status: { type: 'connected' } });

  write('Live', { 'lib/word.mjs': 'export const word = ;' });
  await status('Live').toMatchObject({ type: 'crashed' });
  write('Live', { 'lib/word.mjs': 'export const word = 2;' });
  await printed('Live', /word 2/);
  await status('Live').toMatchObject({ type: 'connected' });
  expect((await agents.get({ name: 'Live' })).restarts).toBe(2);
});

test('an agent that crashes at its first start comes up with the save that fixes it', async () => {
  const { write, start, status } = await agentsHost();
  write('Fresh', nodeScriptAgent('throw new Error("Not yet");'));
  expect((await start('Fresh')).status.type).toBe('crashed');
  write('Fresh', { 'main.mjs': joinRelay });
  await status('Fresh').toMatchObject({ type: 'connected' });
});

test('after Stop all, a save starts no crashed agent', async () => {
  const { agents, write, start } = await agentsHost();
  write('Down', nodeScriptAgent('throw new Error("Not yet");'));
  await start('Down');
  await agents.stopAll();
  const { revision } = await agents.files.read({ name: 'Down', path: 'main.mjs' });
  await agents.files.write({ name: 'Down', path: 'main.mjs', text: joinRelay, revision });
  expect(await agents.get({ name: 'Down' })).toMatchObject({ status: { type: 'crashed' }, restarts: 0 });
});

test('an imported agent runs only once it is trusted, and leaves its source alone', async () => {
  const { agents, workspace, start } = await agentsHost();
  const source = writeAgentFiles(join(workspace.root, 'else where', 'agent_Guest'), {
    ...nodeScriptAgent(joinRelay),
    'node_modules/big.js': '',
  });
  const [guest] = await agents.import({ source });
  expect(guest).toMatchObject({ name: 'Guest', untrusted: source });
  expect(existsSync(join(guest.folder, 'node_modules'))).toBe(false);
  await expect(start('Guest')).rejects.toMatchObject({ code: 'untrusted' });
  await agents.trust({ name: 'Guest' });
  expect((await start('Guest')).status.type).toBe('connected');
  await expect(agents.import({ source })).rejects.toMatchObject({ code: 'name_taken' });
  expect(readdirSync(source).sort()).toEqual(['agent.json', 'main.mjs', 'node_modules']);
});

test('a git repository gives one of its agents, or all that are new', async () => {
  const { agents, workspace } = await agentsHost();
  const repository = writeAgentFiles(join(workspace.root, 'pack'), {
    'agents/agent_A/agent.py': '',
    'agents/agent_B/agent.ts': '',
  });
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', ...args], {
      cwd: repository,
    });
  git('init', '--quiet');
  git('add', '.');
  git('commit', '--quiet', '--message=Add agents');
  const source = pathToFileURL(repository).href;

  expect(await agents.import({ source, name: 'B' })).toMatchObject([
    { name: 'B', kind: 'typescript', untrusted: source },
  ]);
  expect(await agents.importNew({ source })).toMatchObject({
    imported: [{ name: 'A' }],
    skipped: [{ name: 'B', reason: 'There is already an agent named B.' }],
  });
  await expect(agents.import({ source })).rejects.toThrow('None of its 2 agents is new.');
  await expect(agents.import({ source: `${source}-gone` })).rejects.toMatchObject({ code: 'clone_failed' });

  // With the repository gone, only the clone that was listed can be imported, and only by who asks for that.
  await agents.find({ source });
  rmSync(repository, { recursive: true });
  await agents.remove({ name: 'A' });
  await expect(agents.importNew({ source })).rejects.toMatchObject({ code: 'clone_failed' });
  expect((await agents.importNew({ source, asListed: true })).imported).toMatchObject([{ name: 'A' }]);
  expect(readdirSync(workspace.data).filter((name) => name.startsWith('.conclave-'))).toEqual([]);
});

test('a folder with no manifest is imported once its entry is named', async () => {
  const { agents, workspace } = await agentsHost();
  const source = writeAgentFiles(join(workspace.root, 'shout'), {
    'main.ts': 'export const shout = (text: string) => text.toUpperCase();',
  });
  await expect(agents.import({ source })).rejects.toThrow('--entry');
  await expect(agents.import({ source, entry: 'main.ts:whisper' })).rejects.toThrow('nothing named whisper');
  expect(await agents.import({ source, entry: 'main.ts:shout' })).toMatchObject([
    { name: 'shout', entry: 'main.ts:shout', isServed: true, status: { type: 'stopped' } },
  ]);
});

test('a cancelled import stops its download, and leaves nothing behind', async () => {
  const { agents, workspace } = await agentsHost();
  await using silent = createServer().listen(0, '127.0.0.1');
  await once(silent, 'listening');
  const cancel = new AbortController();
  const source = `http://127.0.0.1:${silent.address().port}/slow.git`;
  const importing = agents.importNew({ source }, { signal: cancel.signal });
  const [{ socket }] = await once(silent, 'request');
  cancel.abort();
  await Promise.all([
    expect(importing).rejects.toThrow(/abort/i),
    new Promise((closed) => socket.once('close', closed)),
  ]);
  expect(readdirSync(workspace.data).filter((name) => name.startsWith('.conclave-'))).toEqual([]);
});

test('removal stops an agent and keeps every file in the trash; of a link, only the link goes', async () => {
  const { agents, workspace, write, start } = await agentsHost();
  const folder = write('Old', { ...nodeScriptAgent(joinRelay), 'state/data.db': 'precious' });
  const { run } = await start('Old');
  const { id } = await agents.remove({ name: 'Old' });
  expect(await alive([run.pid])).toEqual([]);
  expect(existsSync(folder)).toBe(false);
  await agents.trash.restore({ id });
  expect(readFileSync(join(folder, 'state/data.db'), 'utf8')).toBe('precious');

  const mine = writeAgentFiles(join(workspace.root, 'mine'), { 'agent.py': '' });
  symlinkSync(mine, join(workspace.agents, 'agent_Linked'));
  await agents.remove({ name: 'Linked' });
  expect(await agents.trash.list()).toMatchObject([{ agent: 'Linked' }]);
  await agents.trash.empty();
  expect(await agents.trash.list()).toEqual([]);
  expect(readdirSync(mine)).toEqual(['agent.py']);
});

test('the editor keeps line ends, refuses a stale save, and stays inside the folder', async () => {
  const { agents, workspace, write } = await agentsHost();
  const folder = write('Edit', { 'agent.py': 'a\r\nb\r\n', '__pycache__/agent.pyc': '' });
  writeAgentFiles(workspace.root, { 'private.txt': 'mine' });
  symlinkSync(workspace.root, join(folder, 'link'));
  const file = { name: 'Edit', path: 'agent.py' };
  expect(await agents.files.list(file)).toEqual([{ path: 'agent.py', bytes: 6 }]);

  const { text, revision } = await agents.files.read(file);
  await agents.files.write({ ...file, text: `${text}c\n`, revision });
  await expect(agents.files.write({ ...file, text: '', revision })).rejects.toMatchObject({
    code: 'file_changed',
  });
  await expect(agents.files.write({ ...file, text: '' })).rejects.toMatchObject({ code: 'file_exists' });
  expect(readFileSync(join(folder, 'agent.py'), 'utf8')).toBe('a\r\nb\r\nc\r\n');
  for (const path of ['../../private.txt', 'link/private.txt', 'link/new.txt']) {
    await expect(agents.files.write({ ...file, path, text: '' })).rejects.toMatchObject({
      code: 'outside_folder',
    });
  }
});

test('files are renamed and deleted, folders are made, and nothing is replaced', async () => {
  const { agents, write } = await agentsHost();
  const folder = write('Tidy', { 'agent.py': 'main', 'old.py': 'old', 'cache/__pycache__/x.pyc': '' });
  const { files } = agents;
  const name = 'Tidy';
  const paths = async () => (await files.list({ name, emptyFolders: true })).map(({ path }) => path).sort();

  await expect(files.write({ name, path: 'lib/', text: '' })).rejects.toThrow('names a folder');
  await files.makeFolder({ name, path: 'lib/' });
  expect(await paths()).toEqual(['agent.py', 'cache/', 'lib/', 'old.py']);
  expect(await files.list({ name })).toHaveLength(2);

  await expect(files.rename({ name, path: 'old.py', to: 'agent.py' })).rejects.toThrow('exists already');
  await expect(files.rename({ name, path: 'old.py', to: '../old.py' })).rejects.toThrow(
    "not a file in the agent's",
  );
  expect(await files.rename({ name, path: 'old.py', to: 'lib/' })).toEqual({ path: 'lib/old.py' });
  expect(readFileSync(join(folder, 'lib/old.py'), 'utf8')).toBe('old');

  await expect(files.remove({ name, path: 'cache/' })).rejects.toThrow('still holds __pycache__');
  await expect(files.remove({ name, path: '.' })).rejects.toMatchObject({ code: 'outside_folder' });
  await files.remove({ name, path: 'lib/old.py' });
  expect(await files.rename({ name, path: 'lib/', to: 'util' })).toEqual({ path: 'util/' });
  await files.remove({ name, path: 'util/' });
  expect(await paths()).toEqual(['agent.py', 'cache/']);
});

test('a name that is a path, an instance or a way out of a string is refused', async () => {
  const { agents } = await agentsHost();
  for (const name of ['../up', 'a/b', 'a#b', '', "it's"]) {
    await expect(agents.create({ name, template: 'python' })).rejects.toMatchObject({ code: 'bad_name' });
  }
});
