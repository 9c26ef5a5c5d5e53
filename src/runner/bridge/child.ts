import type { IOType } from 'node:child_process';
import { basename } from 'node:path';
import type { ErrorInfo } from '../../base/errors.ts';
import type { StrandSource } from '../../client/strand.ts';

/** The standard input, output and error for a strand's child process. */
export function standardStreams({ stdin }: Pick<StrandSource, 'stdin'>): IOType[] {
  // Node makes a pipe non-blocking when it first uses it, which Python's print cannot cope with. Spawning
  // makes it blocking again, so Node must go first.
  void [process.stdout.isTTY, process.stderr.isTTY];
  // Without the input, a strand gets a pipe that stays silent. Many agents quit when their input ends.
  return [stdin ? 'inherit' : 'pipe', 'inherit', 'inherit'];
}

/** The error of a child that ended without reporting one; undefined when it ended well or was interrupted. */
export function explainChildExit(
  program: string,
  file: string,
  code: number | null,
  signal: string | null,
): ErrorInfo | undefined {
  const interrupted = code === 130 || signal === 'SIGINT' || signal === 'SIGTERM';
  if (code === 0 || interrupted) return undefined;
  return {
    code: signal ? 'killed' : 'exit_failure',
    message: `${program} ${signal ? `was ended by ${signal}` : `exited with code ${code}`} while running ${basename(file)}.`,
    hint: signal === 'SIGKILL' ? 'The system may have run out of memory.' : undefined,
  };
}
