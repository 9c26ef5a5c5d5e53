import { expect, onTestFinished, test } from 'vitest';
import { ConclaveError } from '../../../base/errors.ts';
import { Hub } from '../../../relay/hub.ts';
import { prepareWorkspace } from '../../../workspace/workspace.ts';
import { openCore } from '../core.ts';
import { testWorkspace } from '../test-support/test-host.ts';
import { MessageRecorder } from './recorder.ts';

/** A recorder on a real store, each of whose writes first waits for `disk.gate`. */
async function recording() {
  const workspace = testWorkspace();
  prepareWorkspace(workspace);
  const core = await openCore({ workspace });
  const { messages } = core.store;
  const disk = { gate: async () => {} };
  const append = (batch) => disk.gate().then(() => messages.append(batch));
  const hub = new Hub();
  const recorder = new MessageRecorder(hub, {
    ...core,
    store: { messages: { append, rename: messages.rename, prune: messages.prune } },
  });
  onTestFinished(() => recorder.close().then(core.store.close));
  const flood = (count) => {
    for (let n = 0; n < count; n++) hub.send('a:1', 'x'.repeat(50_000));
  };
  return { core, hub, recorder, messages, disk, flood };
}

test('a slow store slows senders, and loses nothing', async () => {
  const { hub, recorder, messages, disk, flood } = await recording();
  const slow = Promise.withResolvers();
  disk.gate = () => slow.promise;
  flood(200);
  expect(hub.congested()).toBe(true);
  slow.resolve();
  await recorder.flush();
  expect(hub.congested()).toBe(false);
  expect((await messages.history()).count).toBe(200);
});

test('a full disk stops no sender, and the log later says how much it missed', async () => {
  const { hub, recorder, messages, disk, flood } = await recording();
  disk.gate = () => Promise.reject(new ConclaveError('disk_full', 'The disk is full.'));
  hub.inject('first');
  await expect(recorder.injected()).rejects.toThrow('sent, but not recorded. The disk is full.');
  flood(300);
  expect([recorder.error.code, hub.congested()]).toEqual(['disk_full', false]);

  disk.gate = async () => {};
  await expect.poll(async () => (await messages.count({ filter: 'is:dropped' })).count).toBe(1);
  const [note] = (await messages.page({ limit: 1 })).messages;
  expect(note.dropped).toBe(
    `${301 - (note.id - 1)} messages were relayed here but not recorded. The disk is full.`,
  );
  expect(recorder.error).toBeUndefined();
});

test('a name reaches lines already stored, and not the next peer on the same port', async () => {
  const { hub, recorder, messages } = await recording();
  const transport = { backlog: () => 0, write() {} };
  const peer = hub.join('a:1', transport);
  hub.send('a:1', 'early');
  await recorder.flush();
  recorder.name('a:1', 'Door');
  hub.leave(peer);
  hub.join('a:1', transport);
  hub.send('a:1', 'stranger');
  await recorder.flush();
  expect((await messages.page()).messages.map(({ sender }) => sender)).toEqual(['Door', 'a:1']);
});

test('lowering the history limit prunes at once', async () => {
  const { core, recorder, messages, flood } = await recording();
  flood(130);
  await recorder.flush();
  core.limits.set({ ...core.limits.get(), historyBytes: 1_000_000 });
  await expect.poll(async () => (await messages.history()).pruned).toBe(128);
});

test('a send resolves when relaying it disconnects a slow peer', async () => {
  const { hub, recorder, messages } = await recording();
  hub.join('slow:1', { backlog: () => Infinity, destroy() {} });
  hub.inject('last straw');
  expect(await recorder.injected('Demo')).toMatchObject({ id: 1, sender: 'Demo', content: 'last straw' });
  expect((await messages.get(2)).dropped).toMatch(/^Disconnected for not reading/);
});
