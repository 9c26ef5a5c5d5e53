// Compares the library's types with the reports in api/. With --accept, writes the reports instead.
import { join } from 'node:path';
import { Extractor, ExtractorConfig, ExtractorLogLevel } from '@microsoft/api-extractor';
import manifest from '../package.json' with { type: 'json' };
import { packageRoot } from '../src/base/node/paths.ts';

const accept = process.argv.includes('--accept');
const entries = Object.entries(manifest.exports).flatMap(([path, target]) =>
  typeof target === 'string' ? [] : { name: path.replace('.', 'conclave'), types: target.types },
);
const silent = { default: { logLevel: ExtractorLogLevel.None, addToApiReportFile: false } };

for (const { name, types } of entries) {
  const config = ExtractorConfig.prepare({
    configObjectFullPath: undefined,
    packageJsonFullPath: join(packageRoot, 'package.json'),
    configObject: {
      projectFolder: packageRoot,
      mainEntryPointFilePath: join(packageRoot, types),
      newlineKind: 'lf',
      compiler: {
        overrideTsconfig: {
          compilerOptions: { module: 'nodenext', target: 'esnext', types: ['node'], skipLibCheck: true },
          files: [types],
        },
      },
      apiReport: {
        enabled: true,
        reportFileName: name.replace('/', '-'),
        reportFolder: join(packageRoot, 'api'),
        reportTempFolder: join(packageRoot, '.cache', 'api'),
        // A type that is not exported by name is still part of what callers write against.
        includeForgottenExports: true,
      },
      messages: { extractorMessageReporting: silent, tsdocMessageReporting: silent },
    },
  });
  const { apiReportChanged, errorCount } = Extractor.invoke(config, {
    localBuild: accept,
    printApiReportDiff: !accept,
    messageCallback(message) {
      message.handled = message.messageId.startsWith('console-') && !message.messageId.endsWith('-diff');
    },
  });
  if (errorCount === 0 && (accept || !apiReportChanged)) continue;
  console.error(`The API of ${name} is not the one in api/. If no caller breaks, run \`npm run accept\`.`);
  process.exitCode = 1;
}
