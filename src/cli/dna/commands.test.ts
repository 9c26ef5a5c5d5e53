import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, watch } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { modulePath } from '../../base/node/paths.ts';
import { contents, exampleFolder, scratch, summonerDna } from '../../dna/test-support/agents.ts';
import { Grants } from '../../workspace/secrets/grants.ts';
import { openSecrets } from '../../workspace/secrets/secrets.ts';
import { openSettings } from '../../workspace/settings.ts';
import { locateWorkspace } from '../../workspace/workspace.ts';

const dna = (cwd, ...args) =>
  spawnSync(process.execPath, [modulePath('cli/main'), '--workspace', cwd, 'dna', ...args], {
    cwd,
    encoding: 'utf8',
  });

test('export lists what it left out, and does not swallow its own output', () => {
  const folder = scratch({
    'agent.py': readFileSync(join(exampleFolder('Greeter'), 'agent.py')),
    '.env': 'A=1',
  });
  expect(dna(folder, 'export', '.', '-o', 'out.json').stdout).toMatch(
    /1 strand with 6 genes\.\nLeft out of Scratch: \.env/,
  );
  const first = contents(folder);
  expect(JSON.parse(dna(folder, 'export', '.', '-o', 'out.json', '--json').stdout)).toMatchObject({
    file: 'out.json',
    genes: 6,
  });
  expect(contents(folder)).toEqual(first);
});

test('check prints each finding with its place, consequence and fixes, and fails on an error', () => {
  const folder = scratch({ 'agent.py': '\nprint(json.dumps(1))' });
  const { stdout, status } = dna(folder, 'check', '.');
  expect(stdout).toMatch(
    /^error: Scratch uses json.*\n {2}at agent\.py:2\n.*will fail.*\n {2}Fixes: Add import json/,
  );
  expect(status).toBe(1);
  const warned = dna(folder, 'check', summonerDna('Greeter'), exampleFolder('Ticker'), '--json');
  expect([warned.status, JSON.parse(warned.stdout).findings[0].kind]).toEqual([0, 'double_answer']);
});

test('merge reports each loser of a fuse, and writes nothing when it refuses', () => {
  const folder = scratch({ 'cut.json': readFileSync(summonerDna('Ticker')).subarray(0, 900) });
  const sources = [exampleFolder('Greeter'), summonerDna('Ticker')];
  const refused = dna(folder, 'merge', sources[0], 'cut.json', '-o', 'deep/agent_Both');
  expect([refused.status, refused.stderr]).toEqual([
    1,
    expect.stringMatching(/cut\.json:\d+: Entry 3, type.*cut short/),
  ]);
  expect(readdirSync(folder)).toEqual(['cut.json']);

  expect(dna(folder, 'merge', ...sources, '-o', 'agent_Both', '--fuse').stdout).toContain(
    "Ticker's replaces Greeter's",
  );
  const written = contents(folder);
  expect(JSON.parse(written[join('agent_Both', 'merge.json')])).toMatchObject({
    name: 'Both',
    fuses: [['Greeter', 'Ticker']],
  });
  expect(dna(folder, 'merge', ...sources, '-o', 'agent_Both').stderr).toContain('already exists');
  expect(contents(folder)).toEqual(written);
});

test("merge says which of the parents' variables and secrets it lacks, and passes on those asked for", () => {
  const root = scratch({ 'agents/agent_A/agent.py': '', 'agents/agent_A/.env': 'COLOUR=red' });
  const workspace = locateWorkspace(root);
  const secrets = openSecrets(workspace);
  secrets.set('KEY', 'hush-0123456789');
  const grants = () => new Grants(openSettings(workspace), secrets);
  grants().grant('KEY', ['A', 'Bare']);

  expect(dna(root, 'merge', 'A', '-o', 'agents/agent_Bare').stdout).toMatch(
    /runs without COLOUR.*--carry-env.*granted the secret KEY/s,
  );
  expect(dna(root, 'merge', 'A', '-o', 'elsewhere', '--grant', 'KEY').stderr).toContain(
    "only to the workspace's own agents",
  );
  expect(dna(root, 'merge', 'A', '-o', 'agents/agent_Full', '--carry-env', '--grant', 'KEY').stdout).toMatch(
    /^Wrote/,
  );
  expect(readFileSync(join(root, 'agents/agent_Full/strands/A/.env'), 'utf8')).toBe('COLOUR=red\n');
  // Bare's grant was left by an earlier agent of that name.
  expect(grants().list()).toEqual([{ name: 'KEY', agents: ['A', 'Full'] }]);
});

test('a merge that is told to stop while it writes leaves no half-made folder', async () => {
  const data = Array.from({ length: 500 }, (_, index) => [`agent_A/data/${index}`, '']);
  const root = scratch({ 'agent_A/agent.py': '', 'out/kept': '', ...Object.fromEntries(data) });
  const args = [modulePath('cli/main'), '--workspace', root, 'dna', 'merge', 'agent_A', '-o', 'out/agent_B'];
  const merging = spawn(process.execPath, args, { cwd: root });
  const watcher = watch(join(root, 'out'), () => merging.kill('SIGTERM'));
  await once(merging, 'exit');
  watcher.close();
  expect(readdirSync(join(root, 'out')).sort()).toEqual(['agent_B', 'kept']);
});

test('edit changes the genes that genes lists, and writes nothing for an id or a value that it cannot take', () => {
  const source =
    'from agents import Agent\ndef t(): "Tells."\na = Agent(instructions="Use t.", model="x", tools=[t])\nprint(a)\n';
  const folder = scratch({ 'main.py': source, 'requirements.txt': 'openai-agents\n' });
  expect(JSON.parse(dna(folder, 'genes', '.', '--json').stdout)).toMatchObject([
    { id: 'Scratch/a.prompt', kind: 'prompt', name: 'a', value: 'Use t.' },
    { id: 'Scratch/a.model', kind: 'model', value: 'x' },
    { id: 'Scratch/a.tool.t', kind: 'tool', name: 't', value: 'Tells.' },
  ]);
  const before = contents(folder);
  const mistyped = dna(folder, 'edit', '.', '--set', 'Scratch/a.modle=y', '--in-place');
  expect(mistyped).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('Did you mean "Scratch/a.model"?'),
  });
  const refused = dna(
    folder,
    'edit',
    '.',
    '--set',
    'Scratch/a.model=y',
    '--set',
    'Scratch/a.temperature=hot',
    '--in-place',
  );
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining('temperature takes a number') });
  expect(contents(folder)).toEqual(before);

  const { stdout } = dna(
    folder,
    'edit',
    '.',
    '--set',
    'Scratch/a.model=y=z',
    '--drop',
    'Scratch/a.tool.t',
    '--in-place',
  );
  expect(stdout).toMatch(/^\+a = Agent.*names t, a tool that it does not have/ms);
  expect(contents(folder)).toEqual({
    ...before,
    'main.py': source.replace('"x", tools=[t]', '"y=z", tools=[]'),
  });
});
