import { expect, test } from 'vitest';
import { serve } from '../../llm/test-support/servers.ts';
import { fetchGate } from '../index.ts';
import { withCode } from '../test-support/cantrips.ts';
import { AllowList } from './allow-list.ts';

// Every name leads to this machine, and no real resolver is asked.
const resolve = async () => ['127.0.0.1'];

const site = () =>
  serve(({ url, headers }, response) => {
    const to = new URL(url, 'http://site').searchParams.get('to');
    if (to || url === '/loop') response.writeHead(302, { location: to ?? url }).end();
    else if (url === '/latin')
      response.writeHead(404, { 'content-type': 'text/plain; charset=latin1' }).end(Buffer.from([233]));
    else if (url === '/meta')
      response
        .writeHead(200, { 'content-type': 'text/html' })
        .end(Buffer.from('<meta charset="shift_jis">\x93\x8c', 'latin1'));
    else if (url === '/stall') response.write('a start');
    else response.end(`Hello from ${headers.host}`);
  });

test('fetches from a listed name at the address that it checked, through redirects', async () => {
  const { port, host } = await site();
  let lookups = 0;
  const counted = () => {
    lookups++;
    return resolve();
  };
  const fetch = fetchGate({ allow: ['*.site.test', host], resolve: counted });
  const page = await fetch.call({ url: `http://www.site.test:${port}/?to=/page` });
  expect(page).toMatchObject({
    url: `http://www.site.test:${port}/page`,
    status: 200,
    text: `Hello from www.site.test:${port}`,
  });
  expect(lookups).toBe(2);
});

test('refuses what is not listed, directly or by redirect, and sends it nothing', async () => {
  const [listed, other] = [await site(), await site()];
  const fetch = fetchGate({ allow: [listed.host, 'inside.test'], resolve });
  for (const [url, code] of [
    [other.url, 'not_allowed'],
    [`http://inside.test:${other.port}`, 'private_address'],
    [`ftp://${other.host}`, 'not_allowed'],
  ]) {
    await expect(fetch.call({ url })).rejects.toThrow(withCode(code));
    await expect(fetch.call({ url: `${listed.url}/?to=${url}` })).rejects.toThrow(withCode(code));
  }
  expect(other.hits).toEqual([]);
});

test.each(['127.0.0.1', '2130706433', '0x7f.1', '[::ffff:127.0.0.1]', 'localhost', 'any.test'])(
  '"*" does not admit this machine as %s',
  async (name) => {
    const { port, hits } = await site();
    await expect(
      fetchGate({ allow: ['*'], resolve }).call({ url: `http://${name}:${port}/` }),
    ).rejects.toThrow(withCode('private_address'));
    expect(hits).toEqual([]);
  },
);

// `admit` only decides; it connects to nothing.
test.each([
  '10.1.2.3',
  '172.16.5.5',
  '192.168.7.7',
  '169.254.7.7',
  '100.64.7.7',
  'fd12::7',
  'fe80::7',
  '::1',
])('%s is private unless listed', async (address) => {
  const admit = (allow) =>
    new AllowList({ allow, resolve: async () => [address] }).admit(new URL('http://a.test'));
  await expect(admit(['a.test'])).rejects.toThrow(withCode('private_address'));
  expect(await admit(['a.test', address.includes(':') ? `[${address}]` : address])).toEqual([address]);
});

test.each(['site.test', 'evilsite.test', 'www.site.test.other.test'])(
  '*.site.test does not cover %s',
  async (name) => {
    const list = new AllowList({ allow: ['*.site.test', 'localhost'], resolve });
    await expect(list.admit(new URL(`http://${name}`))).rejects.toThrow(withCode('not_allowed'));
  },
);

test('bounds the size, the time and the redirects, and decodes by charset', async () => {
  const { url, host } = await site();
  const fetch = fetchGate({ allow: [host], maxBytes: 8 });
  expect(await fetch.call({ url })).toMatchObject({ text: 'Hello fr', truncated: true });
  expect(await fetch.call({ url: `${url}/latin` })).toMatchObject({ status: 404, text: 'é' });
  expect((await fetchGate({ allow: [host] }).call({ url: `${url}/meta` })).text).toMatch(/>東$/);
  await expect(fetch.call({ url: `${url}/loop` })).rejects.toThrow(withCode('too_many_redirects'));
  await expect(fetchGate({ allow: [host], timeoutMs: 100 }).call({ url: `${url}/stall` })).rejects.toThrow(
    withCode('fetch_timeout'),
  );
});

test.each([
  [[], 'allow_list_required'],
  [['https://a.test/'], 'bad_allow_list'],
  [['a*.test'], 'bad_allow_list'],
  [[''], 'bad_allow_list'],
])('refuses the list %j', (allow, code) => {
  expect(() => fetchGate({ allow })).toThrow(withCode(code));
});
