import { errorInfo } from '../../src/base/errors.ts';

/** Runs the checks whose titles match `only`, one at a time, prints each verdict, and sets the exit code. */
export async function runChecks<Check>(
  checks: Map<string, Check>,
  run: (check: Check) => Promise<void>,
  only = '',
): Promise<void> {
  const results = { passed: 0, failed: 0 };
  for (const [title, check] of checks) {
    if (!new RegExp(only).test(title)) continue;
    try {
      await run(check);
      results.passed++;
      console.log(`ok    ${title}`);
    } catch (error) {
      results.failed++;
      console.log(`FAIL  ${title}: ${errorInfo(error).message}`);
    }
  }
  console.log(`${results.passed} passed, ${results.failed} failed`);
  process.exitCode = results.failed > 0 || results.passed === 0 ? 1 : 0;
}
