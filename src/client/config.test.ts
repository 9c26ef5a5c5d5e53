import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ClientConfig, loadConfig } from './config.ts';
import { readFlow } from './define/registration.ts';
import { LogWriter } from './log.ts';
import { captureLog, folderWith } from './test-support/setup.ts';

const load = (content) => loadConfig(undefined, folderWith({ 'configs/client_config.json': content }));
const asSaved = {
  'a byte-order mark': (text) => `\ufeff${text}`,
  CRLF: (text) => text.replaceAll('\n', '\r\n'),
  'UTF-16': (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
  'big-endian UTF-16': (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
  'tabs and blank lines': (text) => `\n${text.replaceAll('  ', '\t').replaceAll('\n', ' \n\n')}`,
};

describe('files as people save them', () => {
  test.each(Object.entries(asSaved))('%s makes no difference', (_, save) => {
    const config =
      '{\n  "port": "9000",\n  "logger": { "log_level": "info", "enable_file_log": "true" }\n}\n';
    expect(load(save(config))).toEqual({
      config: ClientConfig.parse({ port: 9000, logger: { log_level: 'INFO', enable_file_log: true } }),
      warnings: [],
    });
    const folder = folderWith({ TRIGGERS: save('ok # fine\n  good\nerror\n') });
    expect(readFlow({ name: 'A', flow: true }, folder).triggers).toEqual({ ok: { good: null }, error: null });
  });

  test.each([
    ['{\n"port": 1,\n"host" "x"\n}', /client_config\.json:3: This is not valid JSON/],
    ['{\n"port": 1,\n}', /client_config\.json:2: .*no comma may follow the last item/],
    ['', /client_config\.json:1: .*empty or cut short/],
    ['[]', /client_config\.json:1: .*expected object/],
    ['{\n\n"port": "eighty"}', /client_config\.json:3: port: /],
    [
      '{"hyper_parameters": {"sender": {\n"concurrency_limit": 0}}}',
      /:2: hyper_parameters\.sender\.concurrency_limit/,
    ],
  ])('%j is refused with its line', (text, message) => {
    expect(() => load(text)).toThrow(message);
  });

  test('a named file that is missing is refused, and so is a bad TRIGGERS', () => {
    const folder = folderWith({ TRIGGERS: 'ok\n    a\n  b\n' });
    expect(() => loadConfig('mine.json', folder)).toThrow(/mine\.json: There is no such file/);
    expect(() => readFlow({ name: 'A', flow: true }, folder)).toThrow(/TRIGGERS:3: The indentation of "b"/);
    expect(() => readFlow({ name: 'A', flow: true }, folderWith({ TRIGGERS: 'ok\n\u00a0a' }))).toThrow(
      /TRIGGERS:2: "a" is indented with a blank that is no space or tab/,
    );
  });

  test('an unknown key gets a suggestion', () => {
    expect(load('{\n"prot": 1,\n"logger": {"batch_drain": true}}').warnings).toEqual([
      expect.stringMatching(/:2: "prot" is not a setting.* Did you mean "port"\?/),
      expect.stringMatching(
        /:3: "logger.batch_drain".* Did you mean "hyper_parameters.sender.batch_drain"\?/,
      ),
    ]);
  });
});

test("the defaults are Summoner's", () => {
  expect(loadConfig(undefined, folderWith({})).config).toMatchObject({
    host: null,
    port: null,
    logger: {
      log_level: 'DEBUG',
      enable_console_log: true,
      enable_file_log: false,
      max_file_size: 1_000_000,
      backup_count: 3,
    },
    hyper_parameters: {
      receiver: { max_bytes_per_line: 65_536, read_timeout_seconds: null },
      sender: { concurrency_limit: 50, batch_drain: true, event_bridge_maxsize: 1000, max_worker_errors: 3 },
      reconnection: { retry_delay_seconds: 3, primary_retry_limit: 3, default_retry_limit: 2 },
    },
  });
});

describe('the log', () => {
  const logTo = (file, logger) => new LogWriter(ClientConfig.parse({ logger }).logger, file).named('A');

  test('rotates its file, one JSON event a line', () => {
    const folder = folderWith({});
    const files = { enable_console_log: false, enable_file_log: true, enable_json_log: true };
    const log = logTo(join(folder, 'A.log'), {
      ...files,
      max_file_size: 200,
      backup_count: 2,
      log_keys: ['n'],
    });
    for (let n = 0; n < 9; n++) log.info('tick', { n, secret: 'x' });
    const read = (name) =>
      readFileSync(join(folder, name), 'utf8')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line));
    expect(readdirSync(folder).map((name) => read(name).map(({ n }) => n))).toEqual([[8], [6, 7], [4, 5]]);
    expect(read('A.log')).toEqual([
      { time: expect.any(String), level: 'info', name: 'A', message: 'tick', n: 8 },
    ]);
  });

  test('samples routine lines, keeps every warning, and lets no text steer the terminal', () => {
    const captured = captureLog();
    const log = logTo(undefined, { log_level: 'INFO', sample_rate: 0.25 });
    for (let n = 0; n < 8; n++) for (const level of ['debug', 'info', 'warn']) log[level](`${level} ${n}`);
    log.error('a\nb', { text: '\x1b[2J' });
    expect(captured.text.match(/(debug|info) \d/g)).toEqual(['info 0', 'info 4']);
    expect(captured.text.match(/warn \d/g)).toHaveLength(8);
    expect(captured.text).toContain('a\\nb text=\\x1b[2J\n');
  });

  test('says so when its file cannot be written, and goes on', () => {
    const captured = captureLog();
    const log = logTo(join(folderWith({ taken: '' }), 'taken', 'A.log'), { enable_file_log: true });
    log.info('one');
    log.info('two');
    expect(captured.text).toMatch(/one\n.*The log file is now off.*\n.*two\n$/);
  });
});
