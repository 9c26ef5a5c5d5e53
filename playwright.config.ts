import { defineConfig } from '@playwright/test';

export default defineConfig({
  testDir: 'e2e',
  outputDir: `test-results/${process.env.CONCLAVE_OUT ?? 'out'}`,
  // Each test runs the whole app and its agents. The limits only catch hangs.
  workers: 2,
  timeout: 180_000,
  expect: { timeout: 30_000 },
  // A test that passes only at the second try is reported as flaky, and is still a fault to fix.
  retries: 1,
  forbidOnly: true,
  reporter: 'list',
  projects: [
    { name: 'app', testIgnore: ['release/**', 'pictures/**'] },
    // Installs and packages from nothing, which takes minutes.
    { name: 'release', testDir: 'e2e/release', workers: 1 },
    { name: 'pictures', testDir: 'e2e/pictures' },
  ],
});
