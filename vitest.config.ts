import { resolve } from 'node:path';
import { defaultServerConditions } from 'vite';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  // Without "module", under which some packages give Node files that only a bundler can load.
  ssr: {
    resolve: {
      conditions: ['conclave-source', ...defaultServerConditions.filter((name) => name !== 'module')],
    },
  },
  test: {
    include: ['{src,agents,examples,scripts,docs}/**/*.test.ts'],
    // Many tests start real processes; the limit only catches hangs.
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { requireAssertions: true, poll: { timeout: 30_000, interval: 25 } },
    maxWorkers: 3,
    fsModuleCache: true,
    // A worker loads the source once for all its files, so a test must undo whatever it changes in the process.
    isolate: false,
    unstubEnvs: true,
    unstubGlobals: true,
    restoreMocks: true,
    setupFiles: ['scripts/before-test-file.ts'],
    // Tests stay out of the developer's key ring, shell profile, secrets and model.
    env: { CONCLAVE_KEYRING: 'off', SHELL: '/bin/sh', CONCLAVE_WORKSPACE: resolve('.cache/workspace') },
  },
});
