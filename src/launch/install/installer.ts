import { addAbortListener } from 'node:events';
import { stripVTControlCharacters } from 'node:util';
import type { Exit } from '../../model/agents/agent.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { Variables } from '../environment.ts';
import { Execution } from '../executor/execution.ts';
import { onPipes } from '../executor/pipes.ts';

export interface InstallOptions {
  /** Holds the Python environments. */
  workspace: Workspace;
  /** Has no secrets. */
  env: Variables;
  /** Called with each step of an install, in a few words. It is not called when there is nothing to do. */
  onStep(step: string): void;
  onOutput(text: string): void;
  /** Set when the user sees this process's terminal, where an installer may then ask for a password. */
  sharesTerminal?: boolean;
  signal?: AbortSignal;
}

const progressLine = /^(?:Collecting|Downloading|Building|Installing|Resolved|Prepared|Installed)\b/;
const KEPT_CHARS = 16_000;
const STOP_GRACE_MS = 1000;

/** Runs npm, pip or uv with no input, so that a question fails and does not wait unseen. Gives its last output. */
export async function runInstaller(
  [file = '', ...args]: string[],
  cwd: string,
  { env, onStep, onOutput, sharesTerminal, signal }: InstallOptions,
): Promise<{ exit: Exit; output: string }> {
  signal?.throwIfAborted();
  let output = '';
  const execution = new Execution({ file, args, cwd, env }, onPipes({ sharesTerminal }), (text) => {
    onOutput(text);
    // With FORCE_COLOR set, pip colours its output even in a pipe.
    const plain = stripVTControlCharacters(text);
    output = (output + plain).slice(-KEPT_CHARS);
    for (const line of plain.split('\n').map((each) => each.trim())) {
      if (progressLine.test(line)) onStep(line.replace(/ \(from .*/, '').slice(0, 120));
    }
  });
  using _stop = signal && addAbortListener(signal, () => void execution.stop('tree', STOP_GRACE_MS));
  const exit = await execution.ended;
  signal?.throwIfAborted();
  return { exit, output };
}
