import { defineConfig } from 'vitest/config';
import base from './vitest.config.ts';

// `npm run test:live`: the tests that install packages or need a real model. docs/models.md says how to name one.
export default defineConfig({
  ...base,
  test: {
    ...base.test,
    include: ['src/**/*.live.ts'],
    testTimeout: 600_000,
    maxWorkers: 1,
    reporters: ['verbose'],
  },
});
