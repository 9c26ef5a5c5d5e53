import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { testWorkspace } from '../main/host/test-support/test-host.ts';
import { Grants } from './secrets/grants.ts';
import { openSecrets } from './secrets/secrets.ts';
import { openLimits, openSettings } from './settings.ts';

const from = (path) => JSON.stringify(new URL(path, import.meta.url));

test('processes that write at once lose no update, and agree on one key', async () => {
  const workspace = testWorkspace();
  const program = `
    import { z } from 'zod';
    import { openSecrets } from ${from('./secrets/secrets.ts')};
    import { openSettings } from ${from('./settings.ts')};
    const [workspace, id] = JSON.parse(process.argv[1]);
    const counter = openSettings(workspace).section('counter', z.object({ n: z.number().default(0) }));
    const secrets = openSecrets(workspace);
    for (let at = 0; at < 15; at++) {
      secrets.set('KEY_' + id + at, 'canary-value');
      counter.update(({ n }) => ({ n: n + 1 }));
    }`;
  const run = (id) =>
    promisify(execFile)(process.execPath, [
      '--input-type=module',
      '-e',
      program,
      JSON.stringify([workspace, id]),
    ]);
  await Promise.all(['A', 'B', 'C'].map(run));
  expect(openSettings(workspace).section('counter', z.any()).get()).toEqual({ n: 45 });
  expect(openSecrets(workspace).names()).toHaveLength(45);
});

test("a reader follows another's change, and keeps the last good value while the file is faulty", () => {
  const workspace = testWorkspace();
  const settings = openSettings(workspace);
  const limits = settings.section('limits', z.object({ jsonDepth: z.number().default(1) }));
  let heard = 0;
  limits.onChange(() => heard++);
  openLimits(workspace).update((current) => ({ ...current, jsonDepth: 50 }));
  settings.refresh();
  settings.refresh();
  expect([heard, limits.get()]).toEqual([1, { jsonDepth: 50 }]);

  const file = join(workspace.data, 'settings.json');
  writeFileSync(file, '{"limits": ');
  expect(limits.get()).toEqual({ jsonDepth: 50 });
  expect(() => settings.refresh()).toThrow(/settings\.json/);
  expect(() => limits.set({ jsonDepth: 9 })).toThrow(/settings\.json/);
  expect(readFileSync(file, 'utf8')).toBe('{"limits": ');
});

test('a replaced or deleted value stays masked, also for one who opens the secrets while it is in use', () => {
  const workspace = testWorkspace();
  const secrets = openSecrets(workspace);
  const grants = new Grants(openSettings(workspace), secrets);
  secrets.set('GIVEN', 'first-canary');
  secrets.set('KEPT', 'second-canary');
  grants.grant('GIVEN', ['Door']);
  expect(grants.envOf('Door')).toEqual({ GIVEN: 'first-canary' });
  secrets.set('GIVEN', 'third-canary');
  grants.remove('KEPT');

  const text = 'first-canary second-canary third-canary';
  expect(secrets.mask(text)).toBe('[secret] [secret] [secret]');
  expect(openSecrets(workspace).mask(text)).toBe('[secret] second-canary [secret]');
});

test("a stand-in for a model's key is stored and not masked, and a short password is masked", () => {
  const secrets = openSecrets(testWorkspace());
  secrets.set('PROVIDER_KEY_LOCAL', 'ollama');
  secrets.set('OPENAI_API_KEY', 'none');
  secrets.set('DB_PASSWORD', 'swordfish');
  expect(secrets.get('OPENAI_API_KEY')).toBe('none');
  expect(secrets.mask('ollama none swordfish')).toBe('ollama none [secret]');
  expect(secrets.values()).toEqual(['swordfish']);
  expect(() => secrets.set('PIN', '1234  ')).toThrow('at least 6');
});
