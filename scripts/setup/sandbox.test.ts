import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith } from '../../src/client/test-support/setup.ts';
import { explainSandboxFault } from './sandbox.js';

const aborted = (line: string) => ({ status: null, stderr: `[4242:0101/120000.000000:${line}\n` });

test.each([
  'FATAL:sandbox/linux/suid/client/setuid_sandbox_host.cc:166] The SUID sandbox helper binary was found, but is not configured correctly.',
  'FATAL:content/browser/zygote_host/zygote_host_impl_linux.cc:128] No usable sandbox!',
])('an abort over the sandbox gives a remedy that a shell reads whole: %s', (line) => {
  const folder = join(folderWith({ "Ada's app/electron": '' }), "Ada's app");
  const remedy = explainSandboxFault(aborted(line), join(folder, 'electron')).trim().split('\n').at(-1);
  const printed = execFileSync('sh', ['-c', `sudo() { printf '%s|' "$@"; }; ${remedy}`], {
    encoding: 'utf8',
  });
  const helper = join(folder, 'chrome-sandbox');
  expect(printed).toBe(`chown|root:root|${helper}|chmod|4755|${helper}|`);
});

test('no other ending is blamed on the sandbox', () => {
  expect(explainSandboxFault({ status: 0, stderr: '' }, 'electron')).toBeUndefined();
  expect(explainSandboxFault(aborted('ERROR:ozone] Missing X server'), 'electron')).toBeUndefined();
  expect(explainSandboxFault({ status: null, stderr: null }, 'electron')).toBeUndefined();
});
