import { styleText } from 'node:util';
import { describeError } from '../../base/errors.ts';
import { plural } from '../../base/format.ts';
import type { Result } from '../../engine/run/types.ts';
import { redact, redacted } from '../../engine/secrets.ts';
import { clip } from '../../engine/text.ts';
import { objectIn } from '../../llm/fields.ts';
import type { RunEvent } from '../../model/engine/runs.ts';
import { describeRecord, textOf } from '../../model/loom/context.ts';
import { print, printable } from '../output.ts';
import type { CastOptions } from './options.ts';

export const exitCodes = { completed: 0, failed: 1, truncated: 2, cancelled: 130 } as const;

/** Streams a run's progress to standard error, and prints its answer to standard output. Ctrl+C cancels it. */
export async function showRun(
  run: AsyncIterable<RunEvent> & { result: Promise<Result>; cancel(): unknown },
  options: CastOptions,
): Promise<Result> {
  using _signals = cancelOnSignal(() => run.cancel());
  let streamed = '';
  let midLine = false;
  let estimated = false;
  const write = (text: string, dim = false) => {
    const safe = printable(redact(text));
    process.stderr.write(dim ? styleText('dim', safe, { stream: process.stderr }) : safe);
    midLine = !text.endsWith('\n');
  };
  const line = (text: string, dim = true) => write(`${midLine ? '\n' : ''}${text}\n`, dim);

  for await (const event of options.quiet ? [] : run) {
    if (event.type === 'turn.start' && event.depth === 0) streamed = '';
    if (event.type === 'reply' && event.reply.estimated) estimated = true;
    if (event.type === 'delta' && event.depth === 0 && event.kind !== 'args') {
      write(event.text, event.kind === 'thinking');
      if (event.kind === 'text') streamed += event.text;
    }
    for (const text of describe(event)) line('  '.repeat(event.depth) + text);
  }
  const result = await run.result;
  if (midLine) write('\n');

  const { events: _, ...outcome } = result;
  const answer = result.status === 'completed' ? textOf(result.value) : '';
  // On a terminal both streams are one screen, and the answer may be on it already.
  const shown = process.stdout.isTTY && process.stderr.isTTY && answer === streamed;
  print(options, redacted(outcome), () => (shown ? '' : redact(answer)));
  if (result.status === 'failed') line(`conclave: ${describeError(result.error)}`, false);
  if (result.status === 'truncated') line(result.summary, false);
  if (result.status === 'cancelled') line('Cancelled.', false);
  if (!options.quiet && result.turns > 0) line(totalsOf(result, estimated));
  return result;
}

/** Has Ctrl+C, or another signal to stop, call `cancel` until the result is disposed of. */
export function cancelOnSignal(cancel: () => unknown): Disposable {
  const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'];
  for (const signal of signals) process.once(signal, cancel);
  return {
    [Symbol.dispose]() {
      for (const signal of signals) process.off(signal, cancel);
    },
  };
}

function describe(event: RunEvent): string[] {
  switch (event.type) {
    case 'reply':
      return event.reply.calls
        .flatMap(({ gate, args }) => (gate === 'js' ? String(objectIn(args)?.code).split('\n') : []))
        .map((code) => `│ ${code}`);
    case 'gate.call':
      return event.call.gate === 'done' ? [] : [`→ ${event.call.gate} ${clip(event.call.args, 100)}`];
    case 'gate.result':
      return event.record.gate === 'done' && !event.record.error
        ? []
        : [`← ${clip(describeRecord(event.record), 200)}`];
    case 'retry':
      return [`${event.retry.error.message} Trying again in ${event.retry.waitMs / 1000} s.`];
    case 'fold':
      return ['Earlier turns were folded.'];
    default:
      return [];
  }
}

/** `estimated` says that a provider gave no token counts. The figures then get the same mark as in the window. */
function totalsOf({ turns, usage, cost, entityId }: Result, estimated: boolean): string {
  const mark = estimated ? '≈' : '';
  const price = cost === undefined ? [] : [`${mark}$${cost.toFixed(4)}`];
  return [
    plural(turns, 'turn'),
    mark + plural(usage.prompt + usage.completion, 'token'),
    ...price,
    `entity ${entityId}`,
  ].join(', ');
}
