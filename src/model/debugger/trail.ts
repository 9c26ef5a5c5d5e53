import { describeError, describePlace, type ErrorInfo, type SourcePlace } from '../../base/errors.ts';
import { plural } from '../../base/format.ts';
import { ASKING_MARK, readAsking } from '../asking/wire.ts';
import { type CausedTurn, SCRIPTED } from '../loom/threads.ts';
import type { RecordedMessage } from '../messages/message.ts';
import { previewOf } from '../messages/payload.ts';
import { gistOfAsking } from '../messages/summary.ts';
import type { KeyedStates, TraceStep } from './trace.ts';

export type TrailStep = (
  | TraceStep
  /** A receiver that was passed over, since no state opened its route. */
  | { type: 'closed'; gene: string }
  | ({ type: 'turn' } & CausedTurn)
) & {
  route?: string;
  source?: SourcePlace;
  /** The message of a `sent` step, once the relay has recorded the line. */
  messageId?: number;
};

/** What one strand did with the message. */
export interface StrandTrail {
  agent: string;
  /** Set when the agent has several. */
  strand?: string;
  /** The strand's name, which is set even for a lone strand so that a view can link to its genes. */
  strandName: string;
  traceId: string;
  steps: TrailStep[];
  /** The gene that it is paused before. */
  pausedAt?: string;
}

/** Why an agent has no trail for a message. */
export type Absence = 'offline' | 'waiting' | 'sampled' | 'untraced' | 'pending';

/** All that came of one message. */
export interface Trail {
  message: RecordedMessage;
  /** The messages that this one answers. `inferred`: it was only sent soon afterwards. */
  causes: { messageId: number; sender: string; preview: string; gene: string; inferred: boolean }[];
  strands: StrandTrail[];
  absent: { agent: string; reason: Absence }[];
}

export const absences: Record<Absence, string> = {
  offline: 'Not connected when this was sent',
  waiting: 'Paused, with this message still waiting',
  sampled: 'No trace: under heavy load only a sample is traced',
  untraced: 'No trace: a command agent has none, tracing was off, or it has been pruned',
  pending: 'No report yet: still busy with an earlier message',
};

/** Groups the agents by their reason, so that thirty stopped ones take one line. */
export function groupAbsent({ absent }: Trail): { reason: Absence; agents: string[] }[] {
  return [...Map.groupBy(absent, ({ reason }) => reason)]
    .map(([reason, group]) => ({ reason, agents: group.map(({ agent }) => agent) }))
    .sort((a, b) => Number(a.reason === 'offline') - Number(b.reason === 'offline'));
}

/** A step in words. `tone` is `quiet` for one that changed nothing, and `stop` where the message ended. */
export interface StepWords {
  label: string;
  /** The gene or the states that it is about. */
  subject?: string;
  text: string;
  tone: 'plain' | 'quiet' | 'good' | 'stop' | 'error';
}

function describeStates(states: KeyedStates): string {
  const named = states.filter(({ nodes }) => nodes.length > 0);
  const shown = named
    .slice(0, 5)
    .map(({ key, nodes }) => `${key === null ? '' : `${key}: `}${nodes.join(', ')}`);
  return [...shown, ...(named.length > shown.length ? [`${named.length - shown.length} more`] : [])].join(
    '; ',
  );
}

const senderResults = {
  called: 'was called',
  merged: 'was still running, so this event joined its next call',
  armed: 'was armed, and runs on its timer',
  filtered: 'was skipped by its data filter',
  silent: 'returned nothing',
  threw: 'threw',
};

/** The cause comes first, and the file by its name alone: the step already says whose it is. */
function threw({ where, ...error }: ErrorInfo): Pick<StepWords, 'text' | 'tone'> {
  const place = where ? ` (${describePlace({ ...where, file: where.file.replace(/.*[\\/]/, '') })})` : '';
  return { text: `threw: ${describeError(error)}${place}`, tone: 'error' };
}

/** An ask or a reply is shown without its ids, which would crowd out what it says. */
function previewOfSent(content: string): string {
  const message = readAsking(content);
  const gist = message && gistOfAsking(message);
  return gist ? `${message.kind.replace(ASKING_MARK, '')} ${gist}` : previewOf(content, 160);
}

export function describeStep(step: TrailStep): StepWords {
  const words = wordsOf(step);
  if (step.type === 'refused' || step.type === 'asked' || !('error' in step) || !step.error) return words;
  return { ...words, subject: step.gene ?? words.subject, ...threw(step.error) };
}

function wordsOf(step: TrailStep): StepWords {
  switch (step.type) {
    case 'unreadable':
      return { label: 'Unreadable', text: step.reason, tone: 'error' };
    case 'hook': {
      const label = step.direction === 'send' ? 'Send hook' : 'Hook';
      return step.result === 'passed'
        ? { label, subject: step.gene, text: 'passed it', tone: 'plain' }
        : { label, subject: step.gene, text: 'dropped it', tone: 'stop' };
    }
    case 'state': {
      const subject = describeStates(step.states) || undefined;
      const text = [subject ? '' : 'none was reported', ...(step.faults ?? [])].join(' ').trim();
      return { label: 'State', subject, text, tone: step.faults?.length ? 'error' : 'plain' };
    }
    case 'receiver': {
      const words = { label: 'Receiver', subject: step.gene };
      const key = step.key === null ? '' : ` for ${step.key}`;
      if (step.result === 'mismatch')
        return { ...words, text: `skipped it (${step.reason?.replace(/\.$/, '')})`, tone: 'quiet' };
      if (step.result === 'none' || step.result === 'threw') {
        return { ...words, text: `ran${key} and returned no event`, tone: 'quiet' };
      }
      const action = step.result.replace(/^./, (first) => first.toUpperCase());
      return { ...words, text: `returned ${action}(${step.trigger ?? ''})${key}`, tone: 'good' };
    }
    case 'closed':
      return { label: 'Not run', subject: step.gene, text: `waits on ${step.route}`, tone: 'quiet' };
    case 'unhandled':
      return { label: 'No receiver', text: step.reason, tone: 'stop' };
    case 'proposed': {
      const subject = describeStates(step.states);
      return subject
        ? { label: 'Proposed', subject, text: '', tone: 'plain' }
        : { label: 'Proposed', text: 'nothing', tone: 'quiet' };
    }
    case 'committed':
      return {
        label: 'Committed',
        subject: describeStates(step.states) || 'no state',
        text: '',
        tone: 'good',
      };
    case 'turn': {
      const subject = step.provider === SCRIPTED ? 'scripted model' : step.model;
      return {
        label: 'LLM turn',
        subject,
        text: step.line,
        tone: step.ending === 'failed' ? 'error' : 'plain',
      };
    }
    case 'sender': {
      const tone = step.result === 'filtered' || step.result === 'silent' ? 'quiet' : 'plain';
      return { label: 'Sender', subject: step.gene, text: senderResults[step.result], tone };
    }
    case 'answer': {
      const words = { label: 'Answer', subject: step.gene };
      const reason = step.reason?.replace(/\.$/, '');
      if (step.result === 'mismatch') return { ...words, text: `skipped it (${reason})`, tone: 'quiet' };
      if (step.result === 'cancelled') return { ...words, text: `was stopped (${reason})`, tone: 'stop' };
      return { ...words, text: 'was called', tone: 'plain' };
    }
    case 'asked': {
      const words = { label: 'Ask to', subject: step.to };
      return step.error
        ? { ...words, text: `got no answer after ${step.ms} ms: ${step.error.message}`, tone: 'error' }
        : { ...words, text: `was answered after ${step.ms} ms`, tone: 'good' };
    }
    case 'unanswered':
      return { label: 'No sender', text: step.reason, tone: 'stop' };
    case 'sent': {
      const notes = [
        step.inferred &&
          (step.others
            ? `may answer this or ${plural(step.others, 'other message')}`
            : 'the next thing it sent'),
        step.messageId === undefined && 'not relayed yet',
      ].filter(Boolean);
      const text = previewOfSent(step.content) + (notes.length > 0 ? ` (${notes.join('; ')})` : '');
      return {
        label: 'Sent',
        subject: step.messageId ? `#${step.messageId}` : undefined,
        text,
        tone: 'good',
      };
    }
    case 'refused':
      return { label: 'Not sent', subject: step.gene, text: describeError(step.error), tone: 'error' };
  }
}

/** The whole trail as plain text, for a terminal or a model. */
export function printTrail(trail: Trail): string {
  const { message, causes, strands } = trail;
  const lines = [`#${message.id} from ${message.sender}: ${previewOf(message.content, 400)}`];
  if (message.original) lines.push(`Edited at the relay. It was: ${previewOf(message.original, 400)}`);
  if (message.dropped) lines.push(`No agent got it. ${message.dropped}`);
  for (const { messageId, sender, gene, inferred } of causes) {
    lines.push(`Sent by ${gene} ${inferred ? 'after' : 'in answer to'} #${messageId} from ${sender}`);
  }
  for (const { agent, strand, steps, pausedAt } of strands) {
    lines.push('', strand ? `${agent}, strand ${strand}` : agent);
    for (const { label, subject, text } of steps.map(describeStep)) {
      lines.push(`  ${label.padEnd(12)}${[subject, text].filter(Boolean).join(' ')}`);
    }
    if (pausedAt) lines.push(`  ${'Paused'.padEnd(12)}before ${pausedAt}`);
  }
  const absent = groupAbsent(trail).map(({ reason, agents }) => `${absences[reason]}: ${agents.join(', ')}`);
  return [...lines, ...(absent.length > 0 ? ['', ...absent] : [])].join('\n');
}
