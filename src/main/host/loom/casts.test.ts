import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openConfig } from '../../../workspace/config.ts';
import { firstOf, loomHost, mockModel } from './test-support/loom-host.ts';

const spec = { gates: [], wards: { maxTurns: 5 } };

test('with no model a cast is scripted and costs nothing; with one it talks on, and is priced', async () => {
  const { loom, ending, turns, threads, useModel } = await loomHost();
  const id = await loom.cast({ spec, intent: 'Hello' });
  await ending(id);
  expect(await threads()).toMatchObject([{ id, provider: 'scripted', priced: 0, unpriced: 0 }]);

  const model = await mockModel(() => ({ text: 'Again.' }));
  await useModel(model);
  await loom.resume({ entityId: id, intent: 'More' });
  expect(await ending(id)).toEqual({ status: 'completed', value: 'Again.' });
  const { utterance } = (await turns(id)).at(-1);
  expect(utterance.reply.usage).toEqual({ prompt: 1000, completion: 50, cached: 800 });
  // gpt-4o: $2.50 a million tokens in, half that when cached, and $10 out.
  expect(utterance.cost).toBeCloseTo((200 * 2.5 + 800 * 1.25 + 50 * 10) / 1e6, 9);
  const { query } = (await loom.sent({ id: utterance.id })).value;
  expect(query.messages.map(({ role }) => role)).toEqual(
    model.requests[0].body.messages.map(({ role }) => role),
  );
});

test('a reply streams to the view, and Cancel closes its connection and stores it as cancelled', async () => {
  const { loom, entries, threads, useModel } = await loomHost();
  const model = await mockModel(() => ({ text: 'Thinking it over', hang: true }));
  await useModel(model);
  const id = await loom.cast({ spec, intent: 'Never finish' });
  const update = await firstOf(
    loom.watchThread({ id }),
    ({ drafts }) => drafts[0]?.text === 'Thinking it over',
  );
  expect(update).toMatchObject({ running: [id], thread: { status: 'running' } });
  await expect(loom.resume({ entityId: id, intent: 'Also' })).rejects.toThrow(/still running/);

  await loom.cancel({ id });
  expect((await entries(id)).at(-1)).toMatchObject({ ending: { status: 'cancelled' } });
  expect(await threads()).toMatchObject([{ status: 'cancelled' }]);
  await expect.poll(() => model.requests[0].closed).toBe(true);
});

test('a patch waits for the user with its diff, and only an allowed one is applied', async () => {
  const { loom, workspace, ending, useModel } = await loomHost();
  const file = join(workspace.root, 'note.txt');
  writeFileSync(file, 'old\n');
  const edits = [{ path: 'note.txt', old_text: 'old', new_text: 'new' }];
  await useModel(
    await mockModel(({ messages }) =>
      messages.length < 5 ? { calls: [['apply_patch', { edits }]] } : { text: 'Done' },
    ),
  );
  const files = {
    gates: ['apply_patch'],
    approve: ['apply_patch'],
    root: workspace.root,
    writeScope: ['note.txt'],
  };
  const id = await loom.cast({ spec: { ...spec, ...files }, intent: 'Edit' });

  const asked = async (after?) =>
    (await firstOf(loom.watchActivity(), ({ approvals: [first] }) => first && first.id !== after))
      .approvals[0];
  const first = await asked();
  expect(first.diff).toContain('+new');
  await loom.approve({ id: first.id, allow: false });
  const second = await asked(first.id);
  expect(readFileSync(file, 'utf8')).toBe('old\n');
  await expect(loom.approve({ id: first.id, allow: true })).rejects.toThrow(/already denied/);
  await loom.approve({ id: second.id, allow: true });
  await ending(id);
  await expect(loom.approve({ id: second.id, allow: false })).rejects.toThrow(/already allowed/);
  expect(readFileSync(file, 'utf8')).toBe('new\n');
});

test('a cast saved as an agent answers on the relay, and one that could not start is refused', async () => {
  const { loom, api, start, threads, useModel, workspace } = await loomHost();
  const model = await mockModel(({ messages }) => {
    const { role, content } = messages.at(-1);
    if (role === 'tool') return { text: content };
    if (content === 'Hang') return { hang: true };
    return content === 'Fail' ? { refuse: [401, 'Bad key'] } : { calls: [['read', { path: 'answer.txt' }]] };
  });
  await useModel(model);
  await expect(loom.saveAgent({ name: 'Sage', spec: { ...spec, gates: ['read'] } })).rejects.toThrow(
    /needs a folder/,
  );
  await expect(loom.saveAgent({ name: 'Sage', spec: { ...spec, wards: {} } })).rejects.toThrow(/ward/);
  const system = 'Say `this`, \\ and "that".\nThen stop.';
  writeFileSync(join(workspace.root, 'answer.txt'), 'Forty-two.');
  const { secrets, grants } = openConfig(workspace);
  secrets.set('OLD_KEY', 'canary-value');
  grants.grant('OLD_KEY', ['Sage']);
  await loom.saveAgent({ name: 'Sage', spec: { ...spec, identity: { system }, gates: ['read'], root: '.' } });
  expect(grants.envOf('Sage')).toEqual({});
  await expect(loom.saveAgent({ name: 'Sage', spec })).rejects.toThrow(/already/);

  expect((await start('Sage')).status.type).toBe('connected');
  for (const ask of ['Hang', 'Fail', 'What is it?'])
    await api.messages.send({ text: JSON.stringify({ ask }) });
  await expect
    .poll(async () => JSON.stringify(await api.messages.page({})))
    .toMatch(/Fail.{1,40}failed.*Bad key/);
  await expect.poll(async () => JSON.stringify(await api.messages.page({}))).toContain('Forty-two.');
  expect(model.requests[0].body.messages[0].content).toBe(system);
  expect(await threads()).toContainEqual(expect.objectContaining({ agent: 'Sage', title: 'What is it?' }));
});

test('the connection test says what is wrong, and a stored key never follows a changed address', async () => {
  const { loom, useModel } = await loomHost();
  const key = 'sk-made-up-for-this-test';
  const good = await mockModel(({ messages }) =>
    messages.length > 1 ? { text: 'ok' } : { calls: [['ping', { word: 'hello' }]] },
  );
  const bad = await mockModel(() => ({ refuse: [401, `Incorrect key: ${key}`] }));
  const form = ({ baseUrl }, apiKey?) => ({
    name: 'mock',
    settings: { preset: 'custom', model: 'm', baseUrl },
    apiKey,
  });

  const refused = await loom.providers.test(form(bad, key));
  expect(refused).toMatchObject({ ok: false, error: { message: expect.stringContaining('[secret]') } });
  await useModel(good, key);
  expect(await loom.providers.test(form(good))).toMatchObject({ ok: true, reply: 'ok' });
  expect(good.requests[0].headers.authorization).toBe(`Bearer ${key}`);
  await loom.providers.test(form(bad));
  expect(JSON.stringify(bad.requests[1].headers)).not.toContain(key);

  await loom.providers.remove({ name: 'mock' });
  expect(await firstOf(loom.providers.watch(), () => true)).toMatchObject({
    providers: [],
    default: undefined,
  });
});
