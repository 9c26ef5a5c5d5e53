import { defineConfig } from 'vitest/config';
import base from './vitest.config.ts';

// `npm run test:sdks`: the tests that need the providers' own Python packages, which that command installs.
export default defineConfig({
  ...base,
  test: { ...base.test, include: ['src/**/*.sdks.ts'], testTimeout: 300_000, reporters: ['verbose'] },
});
