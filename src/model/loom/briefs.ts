import { printable } from '../../base/printable.ts';
import { textOf } from './context.ts';
import type { Ending, Entry, ForkChange, IdentityEntry, Usage, UtteranceEntry } from './entries.ts';

export interface GateBrief {
  id: string;
  gate: string;
  at: number;
  durationMs: number;
  failed: boolean;
}

/** As much of an entry as a tree or a waterfall draws, so that a long thread opens without its contents. */
export type Brief = Pick<Entry, 'id' | 'parentId' | 'entityId' | 'at'> &
  (
    | (Pick<IdentityEntry, 'kind' | 'origin' | 'medium' | 'recorded'> & { change?: string })
    | { kind: 'intent'; line?: string; traceId?: string }
    | (Pick<UtteranceEntry, 'kind' | 'sequence' | 'provider' | 'model' | 'durationMs' | 'cost'> & {
        line: string;
        digest: number;
        usage: Usage;
        estimated?: boolean;
        calls: string[];
        callIds: string[];
        speaker?: string;
        handoff?: boolean;
      })
    | {
        kind: 'observation' | 'amendment';
        turnId: string;
        durationMs: number;
        gates: GateBrief[];
        errors: number;
      }
    | { kind: 'fold'; line: string }
    | { kind: 'end'; turnId: string | null; status: Ending['status']; line: string; digest: number }
  );

const LINE_LENGTH = 140;

/** The start of a text, on one line. */
export function oneLineStart(text: string): string {
  const line = printable(text.slice(0, 4 * LINE_LENGTH).replace(/\s+/g, ' ')).trim();
  return line.length > LINE_LENGTH ? `${line.slice(0, LINE_LENGTH).toWellFormed()}…` : line;
}

/** Hashes with FNV-1a, to tell apart two texts that begin with the same line. */
function digestOf(text: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash;
}

/** Gives the start of a text without the commonest marks of Markdown, which a row does not render. */
const proseLine = (text: string) => oneLineStart(text).replace(/\*\*|`|^#+ /g, '');

export function describeEnding(ending: Ending): string {
  switch (ending.status) {
    case 'completed':
      return textOf(ending.value);
    case 'truncated':
      return `Stopped by the ward ${ending.ward}.`;
    case 'cancelled':
      return 'Cancelled.';
    case 'failed':
      return ending.error.message;
  }
}

/** What a fork of a recorded turn did, as in "Rerun with gpt-5 and another prompt". */
export function describeChange({ way, model, system, message, results }: ForkChange): string {
  const changes = [
    model && oneLineStart(model.provider ? `${model.to} at ${model.provider}` : model.to),
    system && 'another prompt',
    message && 'another message',
    results && 'another result',
  ].filter((each) => each !== undefined);
  const verb = way === 'rerun' ? 'Rerun' : 'Asked again';
  return changes.length > 0 ? `${verb} with ${new Intl.ListFormat('en').format(changes)}` : verb;
}

export function utteranceLine({ reply }: UtteranceEntry): string {
  // An answer and a piece of code are shown without the name of their gate.
  const named = (gate: string) => (gate === 'done' || gate === 'js' ? '' : gate);
  const calls = reply.calls.map(({ gate, args }) => `${named(gate)} ${argumentLine(args)}`);
  return proseLine(reply.text?.trim() || calls.join(', '));
}

/** Lists the arguments' values alone, since on one line they say more than their names do. */
export function argumentLine(args: string): string {
  try {
    const parsed = JSON.parse(args);
    return (typeof parsed === 'object' ? Object.values(parsed) : [parsed])
      .map((value) => oneLineStart(typeof value === 'string' ? value : JSON.stringify(value)))
      .join(' ');
  } catch {
    return oneLineStart(args);
  }
}

/** How many of an entry's calls failed, or 1 for a run that did. */
export function errorsIn(entry: Entry): number {
  if (entry.kind === 'end') return entry.ending.status === 'failed' ? 1 : 0;
  if (entry.kind !== 'observation') return 0;
  const failed = entry.gates.filter((record) => record.error).length;
  // Code that lets a gate's error through fails with it, which is one error and not two.
  return Math.max(failed, entry.outputs?.filter((output) => output.isError).length ?? 0);
}

export function briefOf(entry: Entry): Brief {
  const base = { id: entry.id, parentId: entry.parentId, entityId: entry.entityId, at: entry.at };
  switch (entry.kind) {
    case 'identity':
      return {
        ...base,
        kind: entry.kind,
        origin: entry.origin,
        medium: entry.medium,
        recorded: entry.recorded,
        change: entry.change && describeChange(entry.change),
      };
    case 'intent':
      return {
        ...base,
        kind: entry.kind,
        line: entry.text && oneLineStart(entry.text),
        traceId: entry.traceId,
      };
    case 'utterance': {
      const { kind, sequence, provider, model, durationMs, cost, reply } = entry;
      const said = {
        line: utteranceLine(entry),
        digest: digestOf([reply.text, ...reply.calls.flatMap(({ gate, args }) => [gate, args])].join('\n')),
        usage: reply.usage,
        estimated: reply.estimated,
        calls: reply.calls.map(({ gate }) => gate),
        callIds: reply.calls.map(({ id }) => id),
        speaker: entry.details?.speaker,
        handoff: entry.details?.handoff,
      };
      return { ...base, ...said, kind, sequence, provider, model, durationMs, cost };
    }
    case 'observation':
    case 'amendment': {
      const gates = entry.gates.map(({ id, gate, at, durationMs, error }) => {
        return { id, gate, at, durationMs, failed: !!error };
      });
      const { kind, turnId, durationMs } = entry;
      return { ...base, kind, turnId, durationMs, gates, errors: errorsIn(entry) };
    }
    case 'fold':
      return { ...base, kind: entry.kind, line: oneLineStart(entry.summary) };
    case 'end': {
      const { kind, turnId, ending } = entry;
      const text = describeEnding(ending);
      return { ...base, kind, turnId, status: ending.status, line: proseLine(text), digest: digestOf(text) };
    }
  }
}
