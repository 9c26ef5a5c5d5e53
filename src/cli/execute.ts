import type { Command } from 'commander';
import { ConclaveError, describeError, errorInfo } from '../base/errors.ts';
import { endWithReader, progress } from './output.ts';

/** Carries out the command in this process's arguments, and prints its error if it fails. */
export async function execute(program: Command): Promise<void> {
  endWithReader();
  try {
    await program.parseAsync(process.argv, { from: 'node' });
  } catch (error) {
    const unexpected = error instanceof Error && !(error instanceof ConclaveError) ? error.stack : undefined;
    progress(`conclave: ${unexpected ?? describeError(errorInfo(error))}`);
    process.exitCode = 1;
  }
}
