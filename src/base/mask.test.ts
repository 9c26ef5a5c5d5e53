import { execFileSync } from 'node:child_process';
import { inspect } from 'node:util';
import { expect, test } from 'vitest';
import { createMasker, isPlaceholderKey } from './mask.ts';

const pem = `-----BEGIN PRIVATE KEY-----\n${'canaryAb+/'.repeat(6)}\n${'Zcanary0/+'.repeat(6)}\n-----END PRIVATE KEY-----\n`;
const values = ['canary-value ', `pa'ss"canary-42`, "it's\\canary", 'canary"é東', 'canary&a=b c', pem];

test('a value is masked however Python prints it', () => {
  const program = `
import json, sys, urllib.parse
for v in json.loads(sys.argv[1]):
    forms = [v.strip(), str({"k": v}), json.dumps({"k": v}), json.dumps(str({"k": v})), repr(json.dumps(v)),
             str(v.encode()), urllib.parse.urlencode({"k": v}), "".join("INFO " + l for l in v.splitlines(True))]
    print(json.dumps(forms))`;
  const printed = execFileSync('python3', ['-c', program, JSON.stringify(values)], { encoding: 'utf8' });
  const lines = printed.trim().split('\n');
  expect(lines).toHaveLength(values.length);
  for (const [at, line] of lines.entries()) {
    const { mask } = createMasker([values[at]]);
    for (const form of JSON.parse(line)) expect(mask(form)).not.toContain('canary');
  }
});

test.each(values)('%j is masked however Node prints it', (value) => {
  const { mask } = createMasker([value]);
  const twice = JSON.stringify(JSON.stringify({ value }));
  for (const form of [inspect({ value }), twice, value.replaceAll('\n', '\r\n')])
    expect(mask(form)).not.toContain('canary');
});

test('the ordinary lines of a long secret are left alone elsewhere', () => {
  const text = '-----BEGIN PRIVATE KEY----- opens a key';
  expect(createMasker([pem]).mask(text)).toBe(text);
});

test('stand-ins for a key are told from keys', () => {
  const standIns = [
    'ollama',
    'none',
    'EMPTY',
    'x',
    'lm-studio',
    'not-needed',
    'sk-no-key-required',
    'your-api-key',
  ];
  expect(standIns.filter((key) => !isPlaceholderKey(key))).toEqual([]);
  expect(['sk-1234', 'canary-value', 'token-abc123', 'a8f3k2'].filter(isPlaceholderKey)).toEqual([]);
});
