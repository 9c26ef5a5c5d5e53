import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import { spawn } from '@lydell/node-pty';
import { modulePath } from '../../src/base/node/paths.ts';
import { decodeLine, isMessage } from '../../src/protocol/decode.ts';
import { encodeEnvelope, stringifyPayload } from '../../src/protocol/encode.ts';
import { startRelay } from '../../src/relay/index.ts';

const scriptedPeer = '127.0.0.1:1';
const installSeconds = 600;

export type Scene = Awaited<ReturnType<typeof openScene>>;
export type Player = Awaited<ReturnType<Scene['launch']>>;

/** A private relay, with agents on it that each run under the real runner, in a terminal of their own. */
export async function openScene(workspace: string) {
  const relay = await startRelay({ port: 0 });
  const heard: string[] = [];
  const players: { output(): string; ended(): boolean; stop(): Promise<number> }[] = [];
  relay.observe((event) => {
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
      const ended = players.find((player) => player.ended());
      if (ended || Date.now() > deadline) {
        const tail = (ended ?? players.at(-1))?.output().slice(-1500);
        throw new Error(`${ended ? 'An agent ended' : 'Time ran out'} before ${what}.\n${tail}`);
      }
      await sleep(50);
    }
  }

  /** Resolves once the agent is connected. */
  async function launch(folder: string, args: string[] = [], env: Record<string, string> = {}) {
    const peers = relay.peers().length;
    const terminal = spawn(process.execPath, [modulePath('runner/main'), folder, '--', ...args], {
      cwd: folder,
      cols: 200,
      env: {
        ...process.env,
        // Holds the agent on this relay, whatever address its code names.
        CONCLAVE_HOST: relay.host,
        CONCLAVE_PORT: String(relay.port),
        CONCLAVE_WORKSPACE: workspace,
        CONCLAVE_INSTALL: 'yes',
        PYTHONPATH: join(import.meta.dirname, 'site'),
        SDL_VIDEODRIVER: 'dummy',
        SDL_AUDIODRIVER: 'dummy',
        ...env,
      },
    });
    let printed = '';
    let ended = false;
    const exit = Promise.withResolvers<number>();
    terminal.onData((text) => {
      printed += text;
    });
    terminal.onExit(({ exitCode, signal }) => {
      ended = true;
      exit.resolve(signal ? 128 + signal : exitCode);
    });
    const output = () => stripVTControlCharacters(printed);
    const player = {
      output,
      ended: () => ended,
      exited: exit.promise,
      type: (line: string) => terminal.write(`${line}\r`),
      prints: (pattern: RegExp, seconds?: number) =>
        until(`it printed ${pattern}`, () => pattern.test(output()), seconds),
      /** Presses Ctrl+C, and resolves with the exit code. */
      async stop(): Promise<number> {
        if (!ended) terminal.write('\x03');
        const force = setTimeout(() => terminal.kill('SIGKILL'), 15_000);
        return exit.promise.finally(() => clearTimeout(force));
      },
    };
    players.push(player);
    await until('it connected', () => relay.peers().length > peers, installSeconds);
    return player;
  }

  return {
    launch,
    /** The compact JSON of each payload that an agent has sent. */
    heard,
    say: (payload: unknown) => relay.inject(encodeEnvelope(payload), scriptedPeer),
    /** Waits for an agent to send a payload whose compact JSON matches. */
    hears: (pattern: RegExp, seconds?: number) =>
      until(`${pattern} was sent`, () => heard.some((payload) => pattern.test(payload)), seconds),
    async [Symbol.asyncDispose]() {
      await Promise.all(players.map((player) => player.stop()));
      await relay.close();
    },
  };
}
