import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import { ScratchDeployment } from '../../src/deployment/scratch/scratch-deployment.ts';
import { inTerminal } from '../../src/launch/executor/terminal.ts';
import { installVariable } from '../../src/model/agents/reports.ts';
import { decodeLine, isMessage } from '../../src/protocol/decode.ts';
import { encodeEnvelope, stringifyPayload } from '../../src/protocol/encode.ts';
import { isLoopback } from '../../src/relay/address.ts';
import { openConfig } from '../../src/workspace/config.ts';
import { locateWorkspace } from '../../src/workspace/workspace.ts';

const scriptedPeer = '127.0.0.1:1';

export type TestRun = Awaited<ReturnType<typeof startTestRun>>;
export type LaunchedAgent = Awaited<ReturnType<TestRun['launch']>>;

/** Starts a scratch deployment whose agents each have a terminal, and are held on its relay whatever their code names. */
export async function startTestRun(workspace: string) {
  const config = openConfig(locateWorkspace(workspace));
  const scratch = await ScratchDeployment.start({ config, mayTravelTo: isLoopback });
  const { hub } = scratch.relay;
  const heard: string[] = [];
  const launched: { output(): string; ended(): boolean; stop(): Promise<number> }[] = [];
  hub.events.add((event) => {
    if (event.type !== 'relayed') return;
    for (const line of event.envelopes.toString().trimEnd().split('\n')) {
      const message = decodeLine(line);
      if (isMessage(message) && message.remote_addr !== scriptedPeer)
        heard.push(stringifyPayload(message.content));
    }
  });

  async function until(what: string, holds: () => boolean, seconds = 60): Promise<void> {
    const deadline = Date.now() + seconds * 1000;
    while (!holds()) {
      const ended = launched.find((agent) => agent.ended());
      if (ended || Date.now() > deadline) {
        const tail = (ended ?? launched.at(-1))?.output().slice(-1500);
        throw new Error(`${ended ? 'An agent ended' : 'Time ran out'} before ${what}.\n${tail}`);
      }
      await sleep(50);
    }
  }

  /** Resolves once the agent is connected. */
  async function launch(folder: string, args: string[] = [], env: Record<string, string> = {}) {
    let printed = '';
    const run = scratch.launch({
      name: `${basename(folder)}#${launched.length}`,
      folder,
      args,
      trusted: true,
      spawn: inTerminal(),
      onOutput(text) {
        printed += text;
      },
      env: {
        // Some import packages that they do not declare, which `conclave run --install` installs.
        [installVariable]: 'yes',
        PYTHONPATH: join(import.meta.dirname, 'site'),
        SDL_VIDEODRIVER: 'dummy',
        SDL_AUDIODRIVER: 'dummy',
        ...env,
      },
    });
    const exited = run.ended.then(({ exit }) => exit?.code ?? 1);
    const output = () => stripVTControlCharacters(printed);
    const agent = {
      output,
      ended: () => run.outcome !== undefined,
      exited,
      type: (line: string) => run.write(`${line}\r`),
      prints: (pattern: RegExp, seconds?: number) =>
        until(`it printed ${pattern}`, () => pattern.test(output()), seconds),
      /** Presses Ctrl+C, and resolves with the exit code. */
      async stop(): Promise<number> {
        run.write('\x03');
        const force = setTimeout(() => run.stop(0), 15_000);
        return exited.finally(() => clearTimeout(force));
      },
    };
    launched.push(agent);
    await scratch.connected(run);
    return agent;
  }

  return {
    launch,
    /** The compact JSON of each payload that an agent has sent. */
    heard,
    say: (payload: unknown) => hub.inject(encodeEnvelope(payload), scriptedPeer),
    /** Waits until the agents have handled what was said. */
    delivered: () => scratch.settle({ patienceMs: 0, timeoutMs: 10_000 }),
    /** Waits for an agent to send a payload whose compact JSON matches. */
    hears: (pattern: RegExp, seconds?: number) =>
      until(`${pattern} was sent`, () => heard.some((payload) => pattern.test(payload)), seconds),
    async [Symbol.asyncDispose]() {
      await Promise.all(launched.map((agent) => agent.stop()));
      await scratch.close();
    },
  };
}
