import { type ErrorInfo, errorInfo } from '../../../base/errors.ts';
import { plural } from '../../../base/format.ts';
import { defaultPatience } from '../../../model/evaluation/settlement.ts';
import type { Ending } from '../../../model/loom/entries.ts';
import type { RerunReport } from '../../../model/loom/forks.ts';
import { ScratchDeployment } from '../../scratch/scratch-deployment.ts';
import type { Fork } from './context.ts';
import { RerunCalls } from './rerun-calls.ts';
import type { RerunPlan } from './rerun-plan.ts';
import { RerunProgram, startAskedAgents } from './rerun-program.ts';

const STOP_GRACE_MS = 1000;

/** Runs a copy of the program, with its earlier calls answered from the recording and its later ones live. */
export async function rerun(fork: Fork, plan: RerunPlan): Promise<Ending & { rerun: RerunReport }> {
  const { deployment, writer, signal, forking } = fork;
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
  try {
    const names = [plan.folder, ...plan.asked].map(({ agent }) => agent);
    fork.onProgress?.(`Starting a copy of ${names.join(', ')}. Tools run again.`);
    await startAskedAgents(fork, plan, scratch);
    program = new RerunProgram(fork, plan, scratch, calls, { ...defaultPatience, ...forking.patience });
    await program.play();
  } catch (error) {
    failure = errorInfo(error);
  } finally {
    await scratch.close(STOP_GRACE_MS);
  }

  const { replayed, differences, isLive, truncated } = calls;
  if (signal.aborted) await writer.end({ status: 'cancelled' });
  else if (truncated) await writer.end(truncated);
  else if (!isLive) await writer.end({ status: 'failed', error: notReached(fork, plan, calls, failure) });
  else if (failure) await writer.end({ status: 'failed', error: failure });
  else await writer.conclude();
  const report = { replayed, differences, waited: program?.waited, output: program?.output ?? '' };
  return { ...(writer.ending ?? { status: 'cancelled' }), rerun: report };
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
