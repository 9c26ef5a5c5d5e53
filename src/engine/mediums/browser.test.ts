import { expect, test } from 'vitest';
import { serve } from '../../llm/test-support/servers.ts';
import { lastText, scriptedCantrip } from '../test-support/cantrips.ts';

const resolve = async () => ['127.0.0.1'];

function browse(codes: string[], browser) {
  const script = [...codes.map((code) => ({ code })), 'End.'];
  return scriptedCantrip(script, {
    medium: 'browser',
    circle: { browser: { resolve, timeoutMs: 30_000, ...browser } },
  });
}

test('drives a real page, and records a screenshot', async () => {
  const { host, port } = await serve(({ url }, response) => {
    const form =
      '<title>Shop</title><form action="/found"><input name="q" aria-label="Item"><button>Search</button></form>';
    response.writeHead(200, { 'content-type': 'text/html' }).end(url === '/' ? form : `<h1>${url}</h1>`);
  });
  const { cast, queries } = browse(
    [
      `const { title } = goto("http://shop.test:${port}/"); page_outline()`,
      'fill("input", "lamp"); click("text=Search"); screenshot(); [title, page_text("h1"), evaluate("location.hostname")]',
      'evaluate("missing()")',
    ],
    { allow: ['shop.test', host] },
  );
  const thread = await cast('Find a lamp').thread();
  expect(queries.slice(1).map(lastText)).toEqual([
    expect.stringContaining('textbox "Item"'),
    '["Shop","/found?q=lamp","shop.test"]',
    expect.stringContaining('missing is not defined'),
  ]);
  const { image } = thread[1].observation.gates[2];
  expect(image).toMatch(/^data:image\/jpeg;base64,\/9j\//);
  // The model sees the screenshot that it asked for, and not the pictures that other actions take for people.
  expect(queries.at(-1).messages.flatMap(({ images = [] }) => images)).toEqual([image]);
});

test('no navigation, redirect, image, request or socket gets past the allow-list', async () => {
  const other = await serve((_, response) => response.end('Not for the entity'));
  const { url, host } = await serve((request, response) => {
    if (request.url === '/away') return response.writeHead(302, { location: other.url }).end();
    response.writeHead(200, { 'content-type': 'text/html' });
    response.end(`<img src="${other.url}/image"><iframe src="/away"></iframe><a href="/away">Leave</a>`);
  });
  const attempts = `Promise.allSettled([
    fetch("${other.url}/fetch", { mode: "no-cors" }), fetch("/away", { mode: "no-cors" }),
    new Promise((end) => { new WebSocket("ws://${other.host}/socket").onclose = end }),
  ]).then(() => "tried")`;
  const { cast, queries } = browse(
    [
      `goto("${url}"); evaluate(${JSON.stringify(attempts)})`,
      'click("a")',
      `goto("${url}/away")`,
      `goto("http://inside.test:${other.port}")`,
      `goto("${import.meta.url}")`,
    ],
    { allow: [host, 'inside.test'] },
  );
  await cast('Wander').answer();
  const unlisted = expect.stringContaining(`${other.host} is not on the allow-list`);
  expect(queries.slice(1).map(lastText)).toEqual([
    ...['tried', unlisted, unlisted],
    expect.stringContaining('private address'),
    expect.stringContaining('file: addresses are not allowed'),
  ]);
  expect(other.hits).toEqual([]);
});

test('a missing browser ends the run, and says what to install', async () => {
  const { cast } = browse(['page_text()'], { allow: ['site.test'], executablePath: 'no-such-browser' });
  expect(await cast('Go').result).toMatchObject({
    error: { code: 'no_chromium', hint: expect.stringContaining('Install') },
  });
});
