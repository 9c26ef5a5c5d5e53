import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith } from '../client/test-support/setup.ts';
import { SavedGroups } from './agents/groups.ts';
import { openConfig } from './config.ts';
import { locateWorkspace } from './workspace.ts';

const KEY = 'made-up-key-0123456789';
const fixture = readFileSync(join(import.meta.dirname, 'fixtures/v1/conclave.json'), 'utf8');
const address = 'http://127.0.0.1:9/team/v1';

function workspaceWith(files) {
  const workspace = locateWorkspace(folderWith(files));
  const file = join(workspace.root, 'conclave.json');
  return { workspace, file, pull: (text) => writeFileSync(file, text) };
}

test('a version 1 team file opens whole', () => {
  const { providers, budgets, settings } = openConfig(workspaceWith({ 'conclave.json': fixture }).workspace);
  expect(new SavedGroups(settings).list()).toEqual([{ name: 'Lobby', members: ['Door', 'Oracle'] }]);
  expect(providers.preferred()).toEqual({ preset: 'custom', model: 'small', baseUrl: address });
  expect(budgets.get()).toMatchObject({
    workspace: { dollars: 20 },
    agents: { Oracle: { dollars: 0.5 } },
    warnAt: 5,
  });
});

test('a cap is written with no default beside it', () => {
  const { workspace, file } = workspaceWith({});
  const { budgets, settings } = openConfig(workspace);
  settings.team().update((team) => ({ ...team, budgets: { ...team.budgets, workspace: { dollars: 20 } } }));
  expect(JSON.parse(readFileSync(file, 'utf8'))).toEqual({
    version: 1,
    budgets: { workspace: { dollars: 20 } },
  });
  expect(budgets.get()).toMatchObject({ warnAt: 5, agents: {} });
});

test('git takes the team and the source, and no key, package or state', () => {
  const ignored = [
    '.env',
    'agents/agent_A/.env',
    'agents/agent_A/node_modules/x/i.js',
    'agents/agent_A/state/s.json',
  ];
  const { workspace, file } = workspaceWith(
    Object.fromEntries([...ignored, 'agents/agent_A/agent.ts'].map((name) => [name, ''])),
  );
  openConfig(workspace).providers.save({
    name: 'work',
    settings: { preset: 'openai', model: 'm' },
    apiKey: KEY,
  });
  const git = (...args) => execFileSync('git', args, { cwd: workspace.root, encoding: 'utf8' });
  git('init', '-q');
  git('add', '-A');
  expect(git('ls-files')).toBe('.gitignore\nagents/agent_A/agent.ts\nconclave.json\n');
  expect(JSON.parse(readFileSync(file, 'utf8'))).toEqual({
    version: 1,
    providers: { work: { preset: 'openai', model: 'm' } },
    defaultProvider: 'work',
  });
});

test.each([
  ['another host', 'http://127.0.0.1:10/team/v1'],
  ["another tenant's path on the same host", 'http://127.0.0.1:9/other/v1'],
])('a stored key does not follow its provider to %s until the user allows it', (_, moved) => {
  const { workspace, pull } = workspaceWith({ 'conclave.json': fixture });
  const { providers } = openConfig(workspace);
  providers.allowKey('work', address, KEY);
  expect(providers.preferred().apiKey).toBe(KEY);

  pull(fixture.replace(address, moved));
  const refusal = `conclave.json points the provider work at ${moved}, but your key was stored for ${address}`;
  expect(() => providers.preferred()).toThrow(refusal);
  expect(() => providers.resolve({ provider: 'work' }, {})).toThrow(refusal);
  const form = { name: 'work', settings: { preset: 'custom', model: 'large', baseUrl: moved } };
  expect(providers.fromForm(form).apiKey).toBeUndefined();
  providers.save(form);
  expect(providers.list().providers).toMatchObject([{ hasKey: true, withheld: { code: 'key_withheld' } }]);

  providers.allowKey('work', moved);
  expect(providers.preferred()).toMatchObject({ apiKey: KEY, baseUrl: moved, model: 'large' });
});

test('a team file cannot reach a secret by naming a provider after it', () => {
  const { providers, secrets } = openConfig(workspaceWith({ 'conclave.json': fixture }).workspace);
  secrets.set('PROVIDER_KEY_WORK', KEY);
  expect(() => providers.preferred()).toThrow('was not stored for that address');
});

test.each([
  ['{"grants": {"STRIPE_KEY": ["Door"]}}', /"grants" is refused: this file is for git/],
  [
    '{"providers": {"a": {"preset": "openai", "model": "m", "apiKey": "k"}}}',
    /providers\.a: "apiKey" is refused/,
  ],
  [
    '{"providers": {"a": {"preset": "openai", "model": "m", "base_url": "x"}}}',
    /"base_url" is not a field.*baseUrl/,
  ],
  ['{"budget": {}}', /"budget" is not a field.*budgets/],
  ['{"defaultProvider": "gone"}', /defaultProvider: There is no provider of that name/],
  ['{"version": 2}', /format version 2/],
])('%s is refused by name', (text, message) => {
  expect(() => openConfig(workspaceWith({ 'conclave.json': text }).workspace)).toThrow(message);
});

test("the first release's settings join a cloned team file, and keep their key", () => {
  const cloned = fixture.replaceAll('"work"', '"local"').replace('"Lobby"', '"Hall"');
  const { workspace } = workspaceWith({ 'conclave.json': cloned });
  cpSync(join(import.meta.dirname, '../main/host/fixtures/v1'), workspace.data, { recursive: true });
  const { providers, settings, grants } = openConfig(workspace);
  expect(new SavedGroups(settings).list().map(({ name }) => name)).toEqual(['Hall', 'Lobby']);
  expect(providers.preferred()).toEqual({ preset: 'ollama', model: 'small', apiKey: expect.any(String) });
  expect([providers.records('Door'), Object.keys(grants.envOf('Door'))]).toEqual([false, ['DOOR_CODE']]);
  expect(readFileSync(join(workspace.data, 'settings.json'), 'utf8')).not.toMatch(/Lobby|ollama/);
});
