// npm run conformance -- PATH, where PATH is a folder of Summoner vectors or a Cantrip tests.yaml.
// With --python, Summoner's vectors are also put to the Python package.
import { statSync } from 'node:fs';
import { ConclaveError, describeError, errorInfo } from '../../src/base/errors.ts';
import { printingReport } from './report.ts';

const report = printingReport(console.log);
const paths = process.argv.slice(2).filter((arg) => arg !== '--python');
try {
  if (paths.length === 0) {
    throw new ConclaveError('no_path', 'Name a folder of Summoner vectors, or a Cantrip tests.yaml.');
  }
  for (const path of paths) {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats)
      throw new ConclaveError('not_found', 'There is no such file or folder.', { where: { file: path } });
    if (!stats.isDirectory()) {
      await (await import('./cantrip.ts')).runCantrip(path, report);
      continue;
    }
    await (await import('./summoner/index.ts')).runSummoner(path, report);
    if (!process.argv.includes('--python')) continue;
    const { twinResults } = await import('../../src/runner/python/test-support/twin.ts');
    for (const [id, outcome, why] of await twinResults(path)) report[outcome](`python ${id}`, why);
  }
  console.log(`${report.passed} passed, ${report.failed} failed`);
  process.exitCode = report.failed > 0 || report.passed === 0 ? 1 : 0;
} catch (error) {
  console.error(describeError(errorInfo(error)));
  process.exitCode = 1;
}
