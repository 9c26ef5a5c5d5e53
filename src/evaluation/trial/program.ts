import { addAbortListener } from 'node:events';
import { stripVTControlCharacters } from 'node:util';
import { ConclaveError } from '../../base/errors.ts';
import type { ScratchDeployment, ScratchLaunch } from '../../deployment/scratch/scratch-deployment.ts';
import { onPipes } from '../../launch/executor/pipes.ts';
import type { EvaluationOptions } from '../harness.ts';

const MOST_OUTPUT_CHARS = 1_000_000;

/** Runs an ordinary program once, with `input` as all of its standard input. Gives its standard output. */
export async function runProgram(
  scratch: ScratchDeployment,
  launch: Omit<ScratchLaunch, 'spawn'>,
  input: string,
  {
    patience: { timeoutMs },
    signal,
    onProgress,
  }: Pick<EvaluationOptions, 'patience' | 'signal' | 'onProgress'>,
): Promise<string> {
  signal?.throwIfAborted();
  let printed = '';
  let stoppedFor: ConclaveError | undefined;
  function stop(code: string, message: string, hint?: string): void {
    stoppedFor ??= new ConclaveError(code, message, { hint });
    void run.stop();
  }
  function onStandardOutput(text: string): void {
    if (printed.length < MOST_OUTPUT_CHARS) printed += text;
    else stop('too_large', `It printed more than ${MOST_OUTPUT_CHARS} characters.`);
  }
  // The time counts from the spawn, since an install may come first.
  let timer: NodeJS.Timeout | undefined;
  const overdue = () =>
    stop(
      'timeout',
      `It had not ended ${timeoutMs / 1000} s after its input did.`,
      'If it is only slow, allow it more time. A server cannot be run this way.',
    );
  const run = scratch.launch({
    ...launch,
    spawn: onPipes({ input, onStandardOutput }),
    onSpawned() {
      timer = setTimeout(overdue, timeoutMs);
      launch.onSpawned?.();
    },
  });
  run.changes.add(() => run.status.type === 'installing' && onProgress?.(`${run.name}: ${run.status.step}`));
  using _listener = signal && addAbortListener(signal, () => void run.stop());
  const { error } = await run.ended;
  clearTimeout(timer);
  signal?.throwIfAborted();
  if (stoppedFor) throw stoppedFor;
  // A program that asks in a loop has answered by the time that it finds its input at an end.
  if (error && error.code !== 'stdin_closed') throw ConclaveError.from(error);
  return stripVTControlCharacters(printed).trim();
}
