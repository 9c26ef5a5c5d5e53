import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readServerConfig } from './server-config.ts';
import { scratchFolder } from './test-support/scratch.ts';

function read(content) {
  const file = join(scratchFolder(), 'server_config.json');
  writeFileSync(file, content);
  return readServerConfig(file);
}

const clean = `{
  "host": "127.0.0.1",
  "port": 9000,
  "version": "rust",
  "hyper_parameters": { "rate_limit_msgs_per_minute": 300, "client_timeout_secs": null, "worker_threads": 4 }
}`;

test.each([
  ['clean', clean],
  ['with a byte-order mark, tabs and CRLF', `\ufeff${clean.replaceAll('\n  ', '\r\n\r\n\t')}`],
  ['as UTF-16', Buffer.from(`\ufeff${clean}`, 'utf16le')],
  ['with the port in quotes', clean.replace('9000', '"9000"')],
])('a config saved %s reads the same', (_, content) => {
  expect(read(content)).toEqual({
    options: { host: '127.0.0.1', port: 9000, messagesPerMinute: 300 },
    warnings: [],
  });
});

test.each([
  [clean.replace('9000', '90000'), /:3: "port" must be a whole number/],
  [clean.replace('300', '-1'), /:5: "hyper_parameters.rate_limit_msgs_per_minute" must be/],
  [clean.replace('"rust",', '"rust"'), /:5: This is not valid JSON/],
  ['[]', /:1: The file must be an object/],
])('a malformed config names its line', (content, message) => {
  expect(() => read(content)).toThrow(message);
});

test('an unknown key gets a suggestion', () => {
  expect(read(clean.replace('"port"', '"prot"')).warnings).toEqual([
    expect.stringMatching(/:3: "prot".*Did you mean "port"/),
  ]);
});
