import { ConclaveError, describeError, errorInfo, systemCode } from '../base/errors.ts';
import { progress } from './output.ts';
import { program } from './program.ts';

// A reader such as `head` may leave early, which is no failure.
process.stdout.on('error', (error) => {
  if (systemCode(error) !== 'EPIPE') throw error;
  process.exit();
});

try {
  await program.parseAsync(process.argv, { from: 'node' });
} catch (error) {
  const unexpected = error instanceof Error && !(error instanceof ConclaveError) ? error.stack : undefined;
  progress(`conclave: ${unexpected ?? describeError(errorInfo(error))}`);
  process.exitCode = 1;
}
