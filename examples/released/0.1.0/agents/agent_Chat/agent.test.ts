import { startTestRelay } from 'conclave/testing';
import { expect, test } from 'vitest';

const say = (text) => ({ kind: 'chat', from: 'Bo', text });

test('it chats, and takes orders only while its gate is open', async () => {
  await using home = await startTestRelay();
  await using away = await startTestRelay();
  const chat = await home.start(import.meta.dirname, { args: ['--name', 'Ann'] });

  chat.type('hello');
  expect(await home.next()).toEqual({ kind: 'chat', from: 'Ann', text: 'hello' });
  home.send(say('hi\x1b[2J'));
  await chat.printed('Bo: hi [2J');

  home.send(say('/quit'));
  expect(await home.next()).toMatchObject({ text: 'I take no orders while I am locked.' });

  chat.type('/open');
  await chat.printed('The gate is opened.');
  home.send(say(`/travel ${away.host}:${away.port}`));
  await chat.printed(`Connected to the relay at ${away.host}:${away.port}`);
  chat.type('/say /here');
  expect(await away.next()).toMatchObject({ text: '/here' });

  away.send(say('/quit'));
  await chat.ended;
});
