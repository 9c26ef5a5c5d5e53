import { configureBuildCommand, createYargs, normalizeOptions } from 'electron-builder/out/builder.js';
import { expect, test } from 'vitest';
import { signingOptions } from './signing.js';

const identityWith = (env) =>
  normalizeOptions(configureBuildCommand(createYargs()).parse(signingOptions(env))).config?.mac?.identity;

test('electron-builder signs the Mac app ad hoc, unless a certificate is named', () => {
  expect(identityWith({})).toBe('-');
  expect(identityWith({ CSC_LINK: '' })).toBe('-');
  expect(identityWith({ CSC_LINK: 'certificate.p12' })).toBeUndefined();
  expect(identityWith({ CSC_NAME: 'Developer' })).toBeUndefined();
});
