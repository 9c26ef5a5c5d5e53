import { EventEmitter, on } from 'node:events';
import { createInterface } from 'node:readline/promises';
import { plural } from '../../base/format.ts';
import type { Deployment } from '../../deployment/deployment.ts';
import { forkRecorded } from '../../deployment/threads/recorded/fork.ts';
import type { Result } from '../../engine/run/types.ts';
import type { RunEvent } from '../../model/engine/runs.ts';
import { describeEnding, oneLineStart } from '../../model/loom/briefs.ts';
import type { Call } from '../../model/loom/entries.ts';
import type { Forking, ForkResult } from '../../model/loom/forks.ts';
import type { CastOptions } from '../engine/options.ts';
import { cancelOnSignal, exitCodes, showRun } from '../engine/show-run.ts';
import { print, printable, progress, table } from '../output.ts';

const exitCodeOf = ({ status }: ForkResult) => (status === 'waiting' ? 2 : exitCodes[status]);

/** Shows one fork of a recorded turn as `cast` shows its run, or several as a table. */
export async function showRecordedFork(
  deployment: Deployment,
  forking: Forking,
  options: CastOptions & { times?: number },
): Promise<void> {
  const { activity } = deployment.loom;
  const isSingle = options.times === undefined;
  const reports = new EventEmitter();
  const reported = on(reports, 'event', { close: ['end'] });
  activity.events.add((event) => isSingle && event.type === 'live' && reports.emit('event', event.event));
  const cancel = () => activity.cancel();
  const started = await forkRecorded(deployment, forking, {
    onProgress: options.quiet ? undefined : progress,
    askForResult:
      isSingle && process.stdin.isTTY ? (call, signal) => askForResult(call, signal, cancel) : undefined,
  });
  const ended = Promise.all(started.map(({ result }) => result)).finally(() => reports.emit('end'));

  if (isSingle) {
    async function* events(): AsyncGenerator<RunEvent> {
      for await (const [event] of reported) yield event;
    }
    const result = ended.then(([fork]) => {
      const json = fork?.status === 'completed' && { json: JSON.stringify(fork.value) };
      return { ...fork, ...json, events: [] } as Result;
    });
    await showRun({ [Symbol.asyncIterator]: events, result, cancel }, options);
  }
  using _signals = cancelOnSignal(cancel);
  const forks = await ended;
  const others = forks.filter(({ status }) => status !== 'completed');
  process.exitCode = others[0] ? exitCodeOf(others[0]) : 0;
  if (!isSingle)
    print(options, forks, () => table(forks.map((fork) => [fork.entityId, fork.status, lineOf(fork)])));
  for (const note of new Set(forks.flatMap((fork) => notesOn(fork, options))))
    process.stderr.write(`${printable(note)}\n`);
  if (!isSingle) progress(`${forks.length - others.length} of ${forks.length} completed.`);
}

const describeCall = ({ gate, args }: Call) => `${gate}(${args})`;

function lineOf(fork: ForkResult): string {
  return oneLineStart(
    fork.status === 'waiting' ? fork.calls.map(describeCall).join(', ') : describeEnding(fork),
  );
}

function notesOn(fork: ForkResult, { quiet }: CastOptions): string[] {
  if (fork.status === 'waiting') {
    const flags = fork.calls.map(({ id }) => `--result ${id}=JSON`).join(' ');
    return [
      `No result was recorded for ${fork.calls.map(describeCall).join(', ')}. To go on, give one:\n  conclave loom fork ${fork.turnId} ${flags}`,
    ];
  }
  if (!fork.rerun) return [];
  const { replayed, differences, engineTurns, waited } = fork.rerun;
  return [
    ...(quiet ? [] : [`The recording answered ${plural(replayed, 'call')}.`]),
    ...differences.map((diff) => `A request up to the fork differs from the recorded one:\n${diff}`),
    ...(engineTurns > 0
      ? [`The totals include ${plural(engineTurns, 'turn')} of the engine, which the fork does not show.`]
      : []),
    ...(waited ? [waited] : []),
  ];
}

async function askForResult(
  call: Call,
  signal: AbortSignal,
  cancel: () => unknown,
): Promise<string | undefined> {
  const lines = createInterface({ input: process.stdin, output: process.stderr }).on('SIGINT', cancel);
  const closed = new Promise<string>((resolve) => lines.once('close', () => resolve('')));
  try {
    const question = `\nNo result was recorded for ${printable(describeCall(call))}.\nType one, or nothing to stop here: `;
    return (await Promise.race([lines.question(question, { signal }).catch(() => ''), closed])) || undefined;
  } finally {
    lines.close();
  }
}
