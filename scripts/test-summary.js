// The end of `npm test`'s output. It repeats each failure, since a CI service may keep only the last lines.
import { basename } from 'node:path';
import { stripVTControlCharacters } from 'node:util';

const ERROR_LINES = 6;

/** Takes the JSON reports of Vitest and of Playwright. */
export function summarizeTests(unit, windows) {
  const failures = [...unit.testResults.flatMap(unitFailures), ...windows.suites.flatMap(windowFailures)];
  const { expected, flaky } = windows.stats;
  return [
    ...failures.flatMap(({ title, error }) => [
      `FAIL ${title}`,
      ...stripVTControlCharacters(error).split('\n', ERROR_LINES),
    ]),
    `${unit.numPassedTests + expected} passed, ${failures.length - flaky} failed, ${flaky} flaky`,
  ].join('\n');
}

function unitFailures({ name, message, assertionResults }) {
  const file = basename(name);
  const failed = assertionResults
    .filter(({ status }) => status === 'failed')
    .map(({ fullName, failureMessages }) => ({
      title: `${file}: ${fullName}`,
      error: failureMessages.join('\n'),
    }));
  // A file that cannot load, or whose set-up throws, has an error of its own.
  return message ? [{ title: file, error: message }, ...failed] : failed;
}

function windowFailures({ specs, suites = [] }) {
  const failed = specs.flatMap(({ file, title, tests }) =>
    tests
      .filter(({ status }) => status === 'unexpected' || status === 'flaky')
      .map(({ results }) => ({ title: `${file}: ${title}`, error: results[0].error?.message ?? '' })),
  );
  return [...failed, ...suites.flatMap(windowFailures)];
}
