import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { createServer as createSecureServer } from 'node:tls';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { certificateVariables } from '../../base/node/network-settings.ts';
import { folderWith } from '../../client/test-support/setup.ts';
import { mockProvider } from '../../llm/test-support/mock-provider.ts';
import { certificate } from '../../relay/test-support/certificate.ts';
import { providerLlm } from '../index.ts';
import { withCode } from '../test-support/cantrips.ts';

const hello = { messages: [{ role: 'user', text: 'Hi' }], tools: [], toolChoice: 'auto', identity: {} };
const ask = async (baseUrl) =>
  (await providerLlm({ preset: 'custom', model: 'm', baseUrl }).query(hello)).text;

beforeEach(() => {
  const proxies = ['http_proxy', 'https_proxy', 'all_proxy', 'no_proxy'].flatMap((name) => [
    name,
    name.toUpperCase(),
  ]);
  for (const name of [...proxies, ...certificateVariables]) vi.stubEnv(name, undefined);
});

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return server.address().port;
}

function splice(socket, port) {
  const onward = connect(port, '127.0.0.1');
  for (const end of [socket, onward]) end.on('error', () => {});
  onTestFinished(() => void socket.destroy());
  socket.pipe(onward).pipe(socket);
}

/** A provider whose certificate only the office trusts, and a proxy that leads to it alone. */
async function office() {
  const { baseUrl: plain } = await mockProvider(() => ({ text: 'Fine.' }));
  const pair = certificate(folderWith());
  const port = await listen(createSecureServer(pair, (socket) => splice(socket, new URL(plain).port)));

  const asked = [];
  const proxy = createServer((request, response) => {
    asked.push(request.url);
    response.end(JSON.stringify({ choices: [{ message: { content: 'From the proxy.' } }] }));
  }).on('connect', ({ url, headers }, socket) => {
    asked.push([url, headers['proxy-authorization']]);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    splice(socket, port);
  });
  return {
    plain,
    cert: pair.certFile,
    asked,
    host: `127.0.0.1:${port}`,
    proxy: `127.0.0.1:${await listen(proxy)}`,
  };
}

test('HTTPS_PROXY, NO_PROXY and SSL_CERT_FILE all hold', async () => {
  const { cert, asked, host, proxy } = await office();
  await expect(ask(`https://${host}`)).rejects.toThrow(withCode('provider_untrusted'));

  vi.stubEnv('SSL_CERT_FILE', cert);
  vi.stubEnv('HTTPS_PROXY', `http://ada:pass@${proxy}`);
  vi.stubEnv('NO_PROXY', 'example.test,127.0.0.1');
  expect([await ask(`https://${host}`), asked]).toEqual(['Fine.', []]);

  vi.stubEnv('NO_PROXY', 'example.test');
  expect([await ask(`https://${host}`), asked]).toEqual(['Fine.', [[host, `Basic ${btoa('ada:pass')}`]]]);
});

test('HTTP_PROXY holds, except for a model on this machine', async () => {
  const { plain, asked, proxy } = await office();
  vi.stubEnv('HTTP_PROXY', proxy);
  expect([await ask(plain), await ask('http://models.invalid/v1')]).toEqual(['Fine.', 'From the proxy.']);
  expect(asked).toEqual(['http://models.invalid/v1/chat/completions']);
});

test('a proxy that fails is named, without its password', async () => {
  const port = await listen(
    createServer().on('connect', (_, socket) => socket.end('HTTP/1.1 407 No\r\n\r\n')),
  );
  vi.stubEnv('HTTPS_PROXY', `http://ada:pass@127.0.0.1:${port}`);
  await expect(ask(`https://127.0.0.1:${port}`)).rejects.toThrow(
    new RegExp(`through the proxy at 127.0.0.1:${port}: .*407`),
  );
});
