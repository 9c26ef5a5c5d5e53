import { setImmediate } from 'node:timers/promises';
import type { ErrorInfo } from '../../base/errors.ts';
import type { Ending, ObservationEntry, Output, Reply } from '../../model/loom/entries.ts';
import type { Gate } from '../gates/gate.ts';
import { newId, now, since } from '../ids.ts';
import type { NewEntry } from '../loom/thread-writer.ts';
import type { MediumSession } from '../mediums/medium.ts';
import { Folding, summarizeRun } from './folding.ts';
import { GateDispatcher } from './gate-dispatcher.ts';
import { queryModel } from './query.ts';
import type { RunScope, StopReason } from './scope.ts';

export interface LoopSetup {
  medium: MediumSession;
  gates: ReadonlyMap<string, Gate>;
  /** Whether a reply with no call is sent back, rather than taken as the answer. */
  mustCall: boolean;
}

/** Takes turns until the entity is done or something stops it. Each is durable before the next begins. */
export async function loop(scope: RunScope, setup: LoopSetup): Promise<Ending> {
  const folding = new Folding(scope);
  for (;;) {
    // Lets timers and cancellation in, even when the model and the loom answer at once.
    await setImmediate();
    const stop = scope.signal.aborted ? (scope.signal.reason as StopReason) : scope.budget.exhausted();
    if (stop) return stopped(scope, stop);
    scope.turnId = newId();
    await folding.foldIfDue();
    const ending = await takeTurn(scope, setup, folding);
    if (ending) return ending;
  }
}

export function stopped(scope: RunScope, ward: string): Ending {
  if (ward === 'cancelled') return { status: 'cancelled' };
  return { status: 'truncated', ward, summary: summarizeRun(scope, ward) };
}

async function takeTurn(scope: RunScope, setup: LoopSetup, folding: Folding): Promise<Ending | undefined> {
  const { thread, budget, emit } = scope;
  emit({ type: 'turn.start' });
  const { utterance, error } = await queryModel(scope, folding);
  const { reply, cost } = utterance;
  await thread.commit(utterance);
  budget.turns++;
  budget.spend(reply.usage, cost);
  emit({ type: 'reply', reply: { ...reply, sealed: undefined } });

  const at = now();
  const dispatcher = new GateDispatcher(scope, setup.gates, reply.calls);
  const outputs: Output[] = [];
  for (const call of reply.calls) {
    const refusal = unfinished[reply.stop] ?? (dispatcher.answered(call) ? undefined : dispatcher.closed);
    const output = refusal
      ? { callId: call.id, text: refusal, isError: true }
      : await setup.medium.act(call, dispatcher, scope.signal);
    if (output) outputs.push(output);
  }
  const { ending = dispatcher.ending, nudge } = judge(reply, error, setup);
  const observation: NewEntry<ObservationEntry> = {
    kind: 'observation',
    at,
    turnId: scope.turnId,
    gates: dispatcher.records,
    nudge,
    outputs: outputs.length > 0 ? outputs : undefined,
    durationMs: since(at),
  };
  await thread.commit(observation);
  emit({ type: 'turn.end' });
  return ending;
}

/** Why no call runs after these stops. Arguments that were cut off can still parse, and mean something else. */
const unfinished: Partial<Record<Reply['stop'], string>> = {
  length: 'Not run: your reply was cut off at the length limit. Send a shorter one.',
  refusal: 'Not run: the provider refused to finish the reply.',
};

/** Whether the reply itself, apart from its calls, ends the run or earns a reminder. */
function judge(
  reply: Reply,
  error: ErrorInfo | undefined,
  setup: LoopSetup,
): { ending?: Ending; nudge?: string } {
  if (error) return { ending: { status: 'failed', error } };
  if (reply.stop === 'refusal') {
    const message = `The model declined to answer.${reply.text ? ` It said: ${reply.text}` : ''}`;
    const hint = 'Reword the intent, or try another model.';
    return {
      ending: {
        status: 'failed',
        error: { code: 'refused', message, hint, domain: 'provider', retry: 'no' },
      },
    };
  }
  if (reply.stop === 'aborted' || reply.calls.length > 0) return {};
  if (reply.stop === 'length')
    return { nudge: 'Your reply was cut off at the length limit. Give a shorter one.' };
  if (setup.mustCall) return { nudge: 'Reply with a tool call. To finish, call done with your answer.' };
  if (!reply.text) return { nudge: 'Go on, or give your answer.' };
  return { ending: { status: 'completed', value: reply.text } };
}
