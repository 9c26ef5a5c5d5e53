import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { printTrail } from '../../model/debugger/trail.ts';
import { turnsOf } from '../../model/loom/turns.ts';
import { openDatabase } from '../../store/database.ts';
import { migrations } from '../../store/migrations.ts';
import { openStore } from '../../store/store.ts';
import { openSecrets } from '../../workspace/secrets/secrets.ts';
import { testHost, testWorkspace } from './test-support/test-host.ts';

// Each fixture is the `.conclave` folder that a release wrote. Its key is all zeros, and its secrets are made up.
const fixtures = join(import.meta.dirname, 'fixtures');

function restore(version: string) {
  const workspace = testWorkspace('Door', 'Oracle');
  cpSync(join(fixtures, version), workspace.data, { recursive: true });
  return workspace;
}

test('every version of the database has a fixture, which migrates to the schema of a new one', () => {
  const versions = migrations.map((_, at) => `v${at + 1}`);
  expect(readdirSync(fixtures).sort()).toEqual(versions.toSorted());
  const schemaOf = (file: string) => {
    const database = openDatabase(file);
    const rows = database
      .prepare("SELECT sql FROM sqlite_schema WHERE name NOT LIKE 'sqlite_%' ORDER BY name")
      .all();
    database.close();
    return rows;
  };
  for (const version of versions) expect(schemaOf(restore(version).database)).toEqual(schemaOf(':memory:'));
});

test('a version 1 workspace opens whole', async () => {
  const { api, workspace } = await testHost(restore('v1'));

  const { messages } = await api.messages.page({ from: 'oldest' });
  expect(messages.map(({ sender }) => sender)).toEqual(['You', 'Door', 'You', 'Oracle']);
  expect(messages[0].content).toContain('2.0');
  for (const filter of ['café', 'op:coin'])
    expect((await api.messages.page({ filter })).messages.map(({ id }) => id)).toEqual([1]);
  expect(printTrail(await api.debugger.trail({ id: 1 }))).toMatch(/onCoin returned Move\(paid\).*Come in/s);

  const [{ thread }] = (await api.loom.find({ text: 'calculator' })).rows;
  const turns = turnsOf(await api.loom.store.list({ threadId: thread.id }));
  expect(turns).toHaveLength(4);
  const spend = await api.loom.watchSpend();
  for (const totals of [thread, (await spend.next()).value[0].all]) expect(totals.estimated).toBe(4);
  await spend.return(undefined);
  expect(JSON.stringify(turns)).toMatch(/6 times 7 gives 42.*2 plus 3 gives 5/);
  expect(await api.loom.export({}).then(Array.fromAsync)).toEqual([expect.stringContaining('"reward":0.5')]);
  expect((await api.loom.find({ bookmarked: true })).rows).toHaveLength(1);

  expect(await api.app.limits()).toMatchObject({ jsonDepth: 150 });
  expect(await api.messages.relay.settings()).toMatchObject({ idleSeconds: 600 });
  expect((await api.messages.rules.status()).rules).toMatchObject([{ action: { type: 'delay', ms: 250 } }]);
  expect((await api.debugger.status()).breakpoints).toMatchObject([{ agent: 'Door', gene: 'onPush' }]);
  expect((await api.agents.list()).groups).toEqual([{ name: 'Lobby', members: ['Door', 'Oracle'] }]);
  expect((await api.agents.secrets.list()).secrets).toContainEqual({ name: 'DOOR_CODE', agents: ['Door'] });
  expect(openSecrets(workspace).get('DOOR_CODE')).toBe('made-up-sesame');
  const providers = await api.loom.providers.watch();
  expect((await providers.next()).value).toMatchObject({
    providers: [{ name: 'local', preset: 'ollama', model: 'small', hasKey: true }],
    unrecorded: ['Door'],
  });
  await providers.return(undefined);

  // Its threads can also be carried on, here by the Oracle's scripted model.
  await api.loom.providers.remove({ name: 'local' });
  await api.loom.fork({ from: turns[0].id, intent: 'What is 9 minus 1?' });
  await expect.poll(async () => (await api.loom.find({ text: '"gives 8"' })).rows).toHaveLength(1);
});

test('a version 4 database gives back the messages that share a row, after those of earlier versions', () => {
  const { messages, close } = openStore(restore('v4').database);
  const stored = messages.page({ from: 'oldest' }).messages;
  close();
  expect(stored.map(({ sender }) => sender).join(' ')).toBe('You Door You Oracle Ticker Ticker Ticker');
  expect(stored[5]).toMatchObject({ id: 6, content: '{"kind":"tick","n":2}' });
});
