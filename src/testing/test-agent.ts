import { ConclaveError, type ErrorInfo } from '../base/errors.ts';
import { strandOf } from '../client/define/agent.ts';
import type { Agent } from '../client/define/types.ts';
import { runStrands } from '../client/runtime/runtime.ts';
import type { ScratchDeployment, ScratchLaunch } from '../deployment/scratch/scratch-deployment.ts';
import { onPipes } from '../launch/executor/pipes.ts';
import { Watched } from './watched.ts';

/** An agent under test. */
export interface TestAgent {
  /** The `remote_addr` of its messages. */
  readonly address: string;
  /** Resolves when it ends, and rejects if that was a failure. */
  readonly ended: Promise<void>;
  /** Stops it, letting it drain. */
  stop(): Promise<void>;
}

/** An agent under test, in a process of its own. */
export interface TestProcess extends TestAgent {
  /** All that it has printed. */
  readonly output: string;
  /** Waits until the output has `text` in it. */
  printed(text: string | RegExp): Promise<void>;
  /** Types a line on its standard input. */
  type(line: string): void;
}

export interface ProcessOptions {
  args?: string[];
  env?: Record<string, string>;
}

export interface InProcessOptions {
  /** As for `run()`: a file, or its content. */
  config?: string | Record<string, unknown>;
}

/** An agent that has been started, and may not have connected yet. */
export interface StartingAgent<Started extends TestAgent> {
  agent: Started;
  connected: Promise<void>;
}

const STOP_GRACE_MS = 10_000;

export function launchHere(
  agent: Pick<Agent, 'name'>,
  { config = {} }: InProcessOptions,
  env: Record<string, string>,
): StartingAgent<TestAgent> {
  const stopping = new AbortController();
  const connected = Promise.withResolvers<void>();
  let address = '';
  const options = { name: agent.name, strands: [strandOf(agent)], config, signal: stopping.signal };
  const ended = runStrands(options, {
    env,
    onPhase(phase) {
      if (phase.type !== 'connected') return;
      address = phase.address;
      connected.resolve();
    },
  });
  return {
    connected: connected.promise,
    agent: {
      get address() {
        return address;
      },
      ended,
      async stop() {
        stopping.abort();
        await ended.catch(() => {});
      },
    },
  };
}

export function launchProcess(
  scratch: ScratchDeployment,
  launch: Omit<ScratchLaunch, 'spawn'>,
  onHandlerError: (error: ErrorInfo) => void,
): StartingAgent<TestProcess> {
  const watched = new Watched();
  let output = '';
  const run = scratch.launch({
    ...launch,
    spawn: onPipes({ input: true }),
    onOutput(text) {
      output += text;
      watched.changed();
    },
  });
  run.handlerErrors.add(onHandlerError);
  const ended = run.ended.then(({ stopped, exit, error }) => {
    watched.changed();
    // Any other failure is one that the agent reported, which says more than its exit does.
    if (error && error.code !== 'exit_failure' && error.code !== 'killed') throw ConclaveError.from(error);
    if (error || (stopped && exit?.code)) {
      throw new ConclaveError(
        'exit_failure',
        `The agent ended with ${exit?.signal ?? exit?.code}.\n${output}`,
      );
    }
  });

  const agent: TestProcess = {
    get address() {
      return scratch.relay.addressOf(run.name) ?? '';
    },
    get output() {
      return output;
    },
    ended,
    async printed(text) {
      const missing = () => `The agent did not print ${text}. It printed:\n${output}`;
      await watched.until(() => {
        if (typeof text === 'string' ? output.includes(text) : output.search(text) !== -1) return true;
        if (run.outcome) throw new ConclaveError('agent_ended', missing());
        return undefined;
      }, missing);
    },
    type: (line) => run.write(`${line}\n`),
    stop: () => run.stop(STOP_GRACE_MS),
  };
  // An agent that has ended is explained by `ended`, which has its output too.
  const connected = scratch.connected(run).catch(async (error: unknown) => {
    if (run.outcome) await ended;
    throw error;
  });
  return { agent, connected };
}
