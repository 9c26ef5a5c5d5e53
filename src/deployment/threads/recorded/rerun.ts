import { isDeepStrictEqual } from 'node:util';
import { type ErrorInfo, errorInfo } from '../../../base/errors.ts';
import { plural } from '../../../base/format.ts';
import type { Ending, UtteranceEntry } from '../../../model/loom/entries.ts';
import type { RerunReport } from '../../../model/loom/forks.ts';
import { SCRIPTED } from '../../../model/loom/threads.ts';
import { ScratchDeployment } from '../../scratch/scratch-deployment.ts';
import type { Fork } from './context.ts';
import { RerunCalls } from './rerun-calls.ts';
import type { RerunPlan } from './rerun-plan.ts';
import { RerunProgram, startAskedAgents } from './rerun-program.ts';

const STOP_GRACE_MS = 1000;

/** Runs a copy of the program, with its earlier calls answered from the recording and its later ones live. */
export async function rerun(fork: Fork, plan: RerunPlan): Promise<Ending & { rerun: RerunReport }> {
  const { deployment, writer, signal } = fork;
  signal.throwIfAborted();
  const calls = new RerunCalls(fork, plan);
  const scratch = await ScratchDeployment.start({
    config: deployment.config,
    inherited: () => deployment.inherited(),
    shellWins: plan.record.isForeground,
    recordsAll: true,
    replay: { recording: plan.recording, whenDifferent: 'live' },
    answer: (call) => calls.answer(call),
  });
  let program: RerunProgram | undefined;
  let failure: ErrorInfo | undefined;
  let engineTurns: UtteranceEntry[];
  try {
    const names = [plan.folder, ...plan.asked].map(({ agent }) => agent);
    fork.onProgress?.(`Starting a copy of ${names.join(', ')}. Tools run again.`);
    await startAskedAgents(fork, plan, scratch);
    program = await RerunProgram.start(fork, plan, scratch, calls);
    await program.play();
  } catch (error) {
    failure = errorInfo(error);
  } finally {
    engineTurns = await liveEngineTurns(scratch, plan).finally(() => scratch.close(STOP_GRACE_MS));
  }

  writer.count(engineTurns);
  const { replayed, differences, isLive, truncated } = calls;
  if (signal.aborted) await writer.end({ status: 'cancelled' });
  else if (truncated) await writer.end(truncated);
  else if (!isLive) await writer.end({ status: 'failed', error: notReached(fork, plan, calls, failure) });
  else if (failure) await writer.end({ status: 'failed', error: failure });
  else await writer.conclude();
  const report = {
    replayed,
    differences,
    engineTurns: engineTurns.length,
    waited: program?.waited,
    output: program?.output ?? '',
  };
  return { ...(writer.ending ?? { status: 'cancelled' }), rerun: report };
}

/** The engine calls its model itself and writes to the scratch loom, so `RerunCalls` never sees what it spends. */
async function liveEngineTurns(
  { deployment }: ScratchDeployment,
  plan: RerunPlan,
): Promise<UtteranceEntry[]> {
  const isEngines = ({ request, provider }: UtteranceEntry) => request === undefined && provider !== SCRIPTED;
  const replyOf = ({ reply: { text, calls, usage } }: UtteranceEntry) => ({ text, calls, usage });
  const recorded = plan.turns.filter(isEngines).map(replyOf);
  const { store } = await deployment.loom.open();
  const turns = (await store.loom.list({})).filter((entry) => entry.kind === 'utterance').filter(isEngines);
  return turns.filter((turn) => {
    const place = recorded.findIndex((reply) => isDeepStrictEqual(reply, replyOf(turn)));
    if (place >= 0) recorded.splice(place, 1);
    return place < 0;
  });
}

function notReached(
  { recorded: { agent } }: Fork,
  { record }: RerunPlan,
  calls: RerunCalls,
  failure: ErrorInfo | undefined,
): ErrorInfo {
  const made = `${agent} made ${plural(calls.replayed, 'model call')}, and not the one that was forked.`;
  const unseen =
    record.isForeground &&
    record.typed.length === 0 &&
    'What is typed under `conclave run` is not recorded, so give it with --input.';
  const [diff] = calls.differences;
  const hint = [
    failure?.hint,
    unseen,
    diff ? `A request was not as recorded:\n${diff}` : 'You can still ask the turn again.',
  ];
  return {
    ...failure,
    code: failure?.code ?? 'fork_not_reached',
    message: [made, failure?.message].filter(Boolean).join(' '),
    hint: hint.filter(Boolean).join(' '),
  };
}
