import { spawn } from 'node:child_process';
import { ConclaveError, type ErrorInfo } from '../base/errors.ts';
import { modulePath } from '../base/node/paths.ts';
import { strandOf } from '../client/define/agent.ts';
import type { Agent } from '../client/define/types.ts';
import { runStrands } from '../client/runtime/runtime.ts';
import { startLinkServer } from '../link/link-server.ts';
import { errorReport, type Phase, phaseReport, shapeReport, travelRequest } from '../model/agents/reports.ts';
import { isLoopback } from '../relay/address.ts';
import { hostEngine } from './engine-host.ts';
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
export interface Launch<Started extends TestAgent> {
  agent: Started;
  connected: Promise<void>;
}

const KILL_MS = 10_000;

function followPhases() {
  const { promise, resolve } = Promise.withResolvers<void>();
  const state = {
    address: '',
    connected: promise,
    onPhase(phase: Phase) {
      if (phase.type !== 'connected') return;
      state.address = phase.address;
      resolve();
    },
  };
  return state;
}

export function launchHere(
  agent: Pick<Agent, 'name'>,
  { config = {} }: InProcessOptions,
  env: Record<string, string>,
): Launch<TestAgent> {
  const stopping = new AbortController();
  const phases = followPhases();
  const options = { name: agent.name, strands: [strandOf(agent)], config, signal: stopping.signal };
  const ended = runStrands(options, { env, onPhase: phases.onPhase });
  return {
    connected: phases.connected,
    agent: {
      get address() {
        return phases.address;
      },
      ended,
      async stop() {
        stopping.abort();
        await ended.catch(() => {});
      },
    },
  };
}

export async function launchProcess(
  folder: string,
  { args = [], env }: ProcessOptions,
): Promise<Launch<TestProcess>> {
  const links = await startLinkServer();
  const phases = followPhases();
  const watched = new Watched();
  let fatal: ErrorInfo | undefined;
  let output = '';
  let over = false;
  const invitation = links.invite((channel) => {
    channel.handle(phaseReport, phases.onPhase);
    channel.handle(shapeReport, () => {});
    hostEngine(channel, { ...process.env, ...env });
    channel.handle(travelRequest, ({ host }) => isLoopback(host));
    channel.handle(errorReport, (report) => {
      if (report.fatal) fatal = report.error;
    });
  });

  const child = spawn(process.execPath, [modulePath('runner/main'), folder, '--', ...args], {
    env: { ...process.env, ...env, ...invitation.env },
  });
  child.stdin.on('error', () => {});
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text: string) => {
      output += text;
      watched.changed();
    });
  }
  const ended = new Promise<number | string | null>((resolve, reject) => {
    child.once('error', reject).once('close', (code, signal) => resolve(code ?? signal));
  })
    .finally(() => {
      over = true;
      watched.changed();
      return links.close();
    })
    .then((status) => {
      if (fatal) throw ConclaveError.from(fatal);
      if (status !== 0) throw new ConclaveError('exit_failure', `The agent ended with ${status}.\n${output}`);
    });

  const agent: TestProcess = {
    get address() {
      return phases.address;
    },
    get output() {
      return output;
    },
    ended,
    async printed(text) {
      const missing = () => `The agent did not print ${text}. It printed:\n${output}`;
      await watched.until(() => {
        if (typeof text === 'string' ? output.includes(text) : output.search(text) !== -1) return true;
        if (over) throw new ConclaveError('agent_ended', missing());
        return undefined;
      }, missing);
    },
    type: (line) => void child.stdin.write(`${line}\n`),
    async stop() {
      child.kill();
      const timer = setTimeout(() => child.kill('SIGKILL'), KILL_MS);
      await ended.catch(() => {});
      clearTimeout(timer);
    },
  };
  return { agent, connected: phases.connected };
}
