import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { expect, onTestFinished, test, vi } from 'vitest';
import { natsServer } from '../test-support/nats-server.ts';
import { ensureStream, STREAM, SUBJECT } from './stream.ts';

async function manager() {
  const connection = await connect({ servers: (await natsServer()).address, reconnect: false });
  onTestFinished(() => connection.close());
  return jetstreamManager(connection);
}

test('a stream that another relay makes at the same moment is used', async () => {
  const ours = await manager();
  const add = ours.streams.add.bind(ours.streams);
  vi.spyOn(ours.streams, 'add').mockImplementation(async (config) => {
    await add({ ...config, max_bytes: 2 ** 20 });
    return add(config);
  });
  expect((await ensureStream(ours)).config).toMatchObject({ name: STREAM, max_bytes: 2 ** 20 });
});

test("another stream's claim to the subject is reported", async () => {
  const ours = await manager();
  await ours.streams.add({ name: 'OTHER', subjects: [SUBJECT] });
  await expect(ensureStream(ours)).rejects.toThrow('subjects overlap');
});
