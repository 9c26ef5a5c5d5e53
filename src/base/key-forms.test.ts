import { expect, test } from 'vitest';
import { hasKeyForm, maskKeyForms } from './key-forms.ts';

const letters = 'abcdefghijklmnopqrstuvwxyzABCDEFGH';

test.each([
  [`key sk-${letters}.`, 'key [secret].'],
  [`hf_${letters}`, '[secret]'],
  [`jwt=eyJ${letters}.eyJ${letters}.${letters};`, 'jwt=[secret];'],
  ['postgres://ada:hunter22@db/main', 'postgres://ada:[secret]@db/main'],
  ['redis://:hunter22@cache', 'redis://:[secret]@cache'],
  [`Authorization: Bearer ${letters}`, 'Authorization: Bearer [secret]'],
  [`-----BEGIN RSA PRIVATE KEY-----\\n${letters}${letters}\\n-----END RSA PRIVATE KEY-----`, '[secret]'],
])('masks the credential in %s', (text, masked) => {
  expect(hasKeyForm(text)).toBe(true);
  expect(maskKeyForms(text)).toBe(masked);
});

test.each([
  'a task-management tool',
  'http://localhost:8080/@me',
  'postgres://ada:{password}@db',
  'Bearer YOUR_ACCESS_TOKEN_HERE',
])('leaves %s alone', (text) => {
  expect(hasKeyForm(text)).toBe(false);
});
