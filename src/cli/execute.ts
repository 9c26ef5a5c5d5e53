import type { Command } from 'commander';
import { ConclaveError, describeError, errorInfo, systemCode } from '../base/errors.ts';
import { progress } from './output.ts';

/** Carries out the command in this process's arguments, and prints its error if it fails. */
export async function execute(program: Command): Promise<void> {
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
}
