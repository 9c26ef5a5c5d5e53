import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { onTestFinished, vi } from 'vitest';
import { modulePath } from '../../../base/node/paths.ts';
import { folderWith } from '../../../client/test-support/setup.ts';
import { decodeContent } from '../../../protocol/decode.ts';
import { encodeEnvelope } from '../../../protocol/encode.ts';
import { startRelay } from '../../../relay/index.ts';

const peer = '127.0.0.1:1';

export const waitUntil = (holds: () => unknown) => vi.waitUntil(holds, { timeout: 50_000, interval: 10 });

/** An `agent.py` with a client named `agent`. `body` starts on line 6. */
export function pythonScript(body: string, run = 'agent.run(config_dict={})'): string {
  const indent = /^\n?( *)/.exec(body)?.[1] ?? '';
  return `import asyncio, os, sys, time
from summoner.client import SummonerClient
from summoner.protocol import Action, Direction, Move, Node, Stay
agent = SummonerClient(name="Test")
${body.replaceAll(`\n${indent}`, '\n').trimEnd()}
${run}
`;
}

/** Runs a folder under the real runner, held on a relay of its own. */
export async function runOnTestRelay(folder: string, { args = [] as string[], env = {} } = {}) {
  const relay = await startRelay({ port: 0 });
  const lines: string[] = [];
  relay.observe((event) => {
    if (event.type !== 'relayed') return;
    const envelopes = event.envelopes
      .toString()
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line));
    lines.push(...envelopes.filter((each) => each.remote_addr !== peer).map((each) => each.content));
  });
  const held = { CONCLAVE_HOST: relay.host, CONCLAVE_PORT: String(relay.port) };
  const child = spawn(process.execPath, [modulePath('runner/main'), folder, '--', ...args], {
    env: { ...process.env, ...held, CONCLAVE_WORKSPACE: folderWith(), ...env },
  });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => {
      output = output.slice(-1e6) + text;
    });
  }
  // Python shares these pipes, so they close only once it too has gone.
  let ended = false;
  const exited = once(child, 'close').then(([code]) => {
    ended = true;
    return code as number | null;
  });
  const stop = () => {
    child.kill('SIGTERM');
    return exited;
  };
  onTestFinished(async () => {
    await stop();
    await relay.close();
  });

  async function reach(holds: () => boolean): Promise<void> {
    await waitUntil(() => holds() || ended);
    if (!holds()) throw new Error(`The agent ended early:\n${output}`);
  }

  return {
    child,
    relay,
    exited,
    stop,
    /** The envelopes that it has sent, as text. */
    lines,
    output: () => output,
    connected: () => reach(() => relay.peers().length > 0),
    printed: (text: string) => reach(() => output.includes(text)),
    sayLine: (line: string) => relay.inject(line, peer),
    say: (payload: unknown) => relay.inject(encodeEnvelope(payload), peer),
    /** All the payloads that it has sent, once there are at least `count`. */
    async sent(count: number): Promise<any[]> {
      await reach(() => lines.length >= count);
      return lines.map((line) => decodeContent(line));
    },
  };
}

/** Runs one script, and waits for it to connect. */
export async function runScript(body: string, run?: string) {
  const folder = folderWith({ 'agent.py': pythonScript(body, run) });
  const agent = await runOnTestRelay(folder);
  await agent.connected();
  return { ...agent, folder };
}
