import { defaultServerConditions } from 'vite';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  ssr: { resolve: { conditions: ['conclave-source', ...defaultServerConditions] } },
  test: {
    include: ['{src,agents,examples,scripts,docs}/**/*.test.ts'],
    // Many tests start real processes; the limit only catches hangs.
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { requireAssertions: true, poll: { timeout: 30_000, interval: 25 } },
    maxWorkers: 3,
    env: { CONCLAVE_KEYRING: 'off' },
  },
});
