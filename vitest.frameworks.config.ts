import { defineConfig } from 'vitest/config';
import base from './vitest.config.ts';

// `npm run test:frameworks`: the tests that have Conclave install real agent frameworks.
export default defineConfig({
  ...base,
  test: {
    ...base.test,
    include: ['src/**/*.frameworks.ts'],
    testTimeout: 900_000,
    expect: { requireAssertions: true, poll: { timeout: 180_000, interval: 200 } },
    maxWorkers: 1,
    reporters: ['verbose'],
  },
});
