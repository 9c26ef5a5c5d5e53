// npm run conformance -- PATH, where PATH is a folder of Summoner vectors or a Cantrip tests.yaml.
import { statSync } from 'node:fs';
import { ConclaveError, describeError, errorInfo } from '../../src/model/errors.ts';
import { printingReport } from './report.ts';

const report = printingReport(console.log);
const paths = process.argv.slice(2);
try {
  if (paths.length === 0) {
    throw new ConclaveError('no_path', 'Name a folder of Summoner vectors, or a Cantrip tests.yaml.');
  }
  for (const path of paths) {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats)
      throw new ConclaveError('not_found', 'There is no such file or folder.', { where: { file: path } });
    if (stats.isDirectory()) await (await import('./summoner/index.ts')).runSummoner(path, report);
    else await (await import('./cantrip.ts')).runCantrip(path, report);
  }
  console.log(`${report.passed} passed, ${report.failed} failed`);
  process.exitCode = report.failed > 0 || report.passed === 0 ? 1 : 0;
} catch (error) {
  console.error(describeError(errorInfo(error)));
  process.exitCode = 1;
}
