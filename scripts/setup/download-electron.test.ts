import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { globSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import { createRequire } from 'node:module';
import { connect } from 'node:net';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { folderWith } from '../../src/client/test-support/setup.ts';

const archive = 'Stands in for an archive.';

async function listen(listener?: RequestListener) {
  const server = createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { server, port: server.address().port, url: `http://127.0.0.1:${server.address().port}/` };
}

/** Runs the program for a package whose one archive is `archive`, with the downloader that Electron's package uses. */
async function download(mirror: string, env = {}, stallMs = 30_000) {
  const sum = createHash('sha256').update(archive).digest('hex');
  const folder = folderWith({
    'package.json': '{ "version": "45.0.0" }',
    'checksums.json': JSON.stringify({ [`electron-v45.0.0-${process.platform}-${process.arch}.zip`]: sum }),
  });
  const electron = createRequire(import.meta.url).resolve('electron/package.json');
  const downloader = dirname(dirname(createRequire(electron).resolve('@electron/get')));
  mkdirSync(join(folder, 'node_modules/@electron'), { recursive: true });
  symlinkSync(downloader, join(folder, 'node_modules/@electron/get'), 'junction');
  const [error, , said] = await new Promise((resolve) =>
    execFile(
      process.execPath,
      [join(import.meta.dirname, 'download-electron.js'), folder, String(stallMs)],
      { env: { ELECTRON_MIRROR: mirror, electron_config_cache: join(folder, 'cache'), ...env } },
      (...result) => resolve(result),
    ),
  );
  const cached = globSync('cache/*/*.zip', { cwd: folder }).map((file) =>
    readFileSync(join(folder, file), 'utf8'),
  );
  return { failed: !!error, said, cached };
}

test('the download goes through the proxy that the environment names, and shows its progress', async () => {
  const mirror = await listen((_, response) => response.end(archive));
  const asked = [];
  const proxy = await listen((request, response) => {
    asked.push(request.headers.host);
    response.end(archive);
  });
  proxy.server.on('connect', (request, socket) => {
    asked.push(request.url);
    socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(connect(mirror.port, '127.0.0.1').on('error', () => {})).pipe(socket);
  });
  expect(await download(mirror.url, { HTTP_PROXY: proxy.url })).toEqual({
    failed: false,
    said: 'conclave: downloading Electron: 0 of 0 MB\n',
    cached: [archive],
  });
  expect(asked).toEqual([`127.0.0.1:${mirror.port}`]);
});

test('a slow download may outlast the limit on silence, and a silent one ends with the reason', async () => {
  const slow = await listen(async (_, response) => {
    for (const letter of archive) await sleep(response.write(letter) && 160);
    response.end();
  });
  const silent = await listen((_, response) => response.write('S'));
  const results = await Promise.all([download(slow.url, {}, 3000), download(silent.url, {}, 300)]);
  expect(results).toMatchObject([
    { failed: false, cached: [archive] },
    { failed: true, said: expect.stringContaining('failed: nothing arrived for 0.3 seconds'), cached: [] },
  ]);
});

test('a failed request is reported with its cause', async () => {
  const mirror = await listen((request) => request.socket.destroy());
  expect(await download(mirror.url)).toMatchObject({
    failed: true,
    said: "conclave: Electron's download failed: other side closed\n",
  });
});
