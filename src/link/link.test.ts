import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { ConclaveError } from '../base/errors.ts';
import { topic } from '../model/topic.ts';
import { Channel } from './channel.ts';
import { hello } from './hello.ts';
import { startLinkServer } from './link-server.ts';

const double = topic<number, number>('double', z.number());

async function linked(onLink, token?: string) {
  const server = await startLinkServer();
  onTestFinished(() => server.close());
  const { env } = server.invite(onLink);
  const agent = new Channel(connect(env.CONCLAVE_LINK));
  agent.notify(hello, token ?? env.CONCLAVE_LINK_TOKEN);
  return agent;
}

test('a call sent right behind the hello is answered', async () => {
  const agent = await linked((host) => host.handle(double, (n) => n * 2));
  expect(await agent.call(double, 21)).toBe(42);
});

test('an error keeps its code and hint across the socket', async () => {
  const agent = await linked((host) =>
    host.handle(double, () => {
      throw new ConclaveError('too_big', 'Too big.', { hint: 'Send less.' });
    }),
  );
  await expect(agent.call(double, 1)).rejects.toMatchObject({
    code: 'too_big',
    info: { hint: 'Send less.' },
  });
});

test('text with line separators in it stays one frame', async () => {
  const echo = topic<string, string>('echo', z.string());
  const agent = await linked((host) => host.handle(echo, (text) => text));
  expect(await agent.call(echo, 'a\u2028b\u2029c\r\nd')).toBe('a\u2028b\u2029c\r\nd');
});

test('a malformed note is reported, and the channel goes on', async () => {
  const faults = [];
  const agent = await linked((host) => {
    host.onFault = (error) => faults.push(error.code);
    host.handle(double, (n) => n * 2);
  });
  agent.notify(double, 'not a number');
  expect(await agent.call(double, 2)).toBe(4);
  expect(faults).toEqual(['malformed_report']);
});

test('a note that may wait still arrives, alone or ahead of the next frame', async () => {
  const note = topic('note', z.string());
  const heard = [];
  const last = Promise.withResolvers<void>();
  const agent = await linked((host) => {
    host.handle(note, (text) => (text === 'alone' ? last.resolve() : void heard.push(text)));
    host.handle(double, () => heard.length);
  });
  agent.notifySoon(note, 'first');
  agent.notifySoon(note, 'second');
  expect(await agent.call(double, 0)).toBe(2);
  agent.notifySoon(note, 'alone');
  await last.promise;
  expect(heard).toEqual(['first', 'second']);
});

test('a wrong token is shut out', async () => {
  const agent = await linked((host) => host.handle(double, (n) => n * 2), 'guess');
  await agent.closed;
  await expect(agent.call(double, 1)).rejects.toMatchObject({ code: 'link_closed' });
});
