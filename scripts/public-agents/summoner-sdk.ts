// Has a client on Summoner's own SDK talk with our agents, through our relay and through Summoner's.
//
//   node scripts/public-agents/summoner-sdk.ts PYTHON
//
// PYTHON is an interpreter that can import Summoner's SDK.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { on, once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { modulePath, packageRoot } from '../../src/base/node/paths.ts';
import { startRelay } from '../../src/relay/index.ts';
import { runChecks } from './checks.ts';

const [python = ''] = process.argv.slice(2);
if (!python) {
  console.error("Name a Python with Summoner's SDK: node scripts/public-agents/summoner-sdk.ts PYTHON");
  process.exit(2);
}

const server = `
import sys
from summoner.server import SummonerServer
SummonerServer().run(host="127.0.0.1", port=int(sys.argv[1]))
`;
// Sends each line of its input, and prints each payload that it hears.
const client = `
import asyncio, json, sys
from typing import Any
from summoner.client import SummonerClient
client = SummonerClient(name="Probe")
@client.receive(route="")
async def hear(message: Any) -> None:
    print("heard", json.dumps(message["content"]))
@client.send(route="")
async def say() -> Any:
    return json.loads(await asyncio.to_thread(sys.stdin.readline))
client.run(host="127.0.0.1", port=int(sys.argv[1]))
`;

const conversations: Record<string, [sent: unknown, answer: unknown][]> = {
  Door: [
    [
      { op: 'coin', value: 2 },
      { kind: 'door', now: 'open', text: 'Come in.' },
    ],
    [{ op: 'push' }, { kind: 'door', now: 'closed', text: 'Goodbye.' }],
  ],
  Turnstile: [
    [
      { op: 'coin', value: 1 },
      { kind: 'refused', missing: 1 },
    ],
    [
      { op: 'coin', value: 2 },
      { kind: 'moved', now: 'unlocked' },
    ],
  ],
  OrderDesk: [
    [
      { op: 'order', order: 'é😀', items: ['tea', 'cake'] },
      { kind: 'quote', order: 'é😀', total: 7.5 },
    ],
  ],
};
const PATIENCE_MS = 60_000;

// The SDK reads each handler's source, so the client must be in a file.
const scratch = mkdtempSync(join(tmpdir(), 'summoner-sdk-'));
writeFileSync(join(scratch, 'probe.py'), client);

function start(program: string, args: string[]) {
  const child = spawn(program, args, { cwd: scratch });
  const ended = once(child, 'close');
  const lines = on(createInterface({ input: program === python ? child.stdout : child.stderr }), 'line', {
    close: ['close'],
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  return {
    type: (line: string) => child.stdin.write(`${line}\n`),
    /** What follows `text` in the next line that has it. */
    async prints(text: string): Promise<string> {
      for (;;) {
        const [line]: string[] = (await lines.next()).value ?? [];
        assert(line !== undefined, `${program} ended before it printed "${text}".`);
        if (line.includes(text)) return line.slice(line.indexOf(text) + text.length);
      }
    },
    async [Symbol.asyncDispose]() {
      child.stdin.end();
      child.kill();
      await ended;
    },
  };
}

async function theirRelay() {
  // Summoner's server does not report the port that it took, so it is given one that was free a moment ago.
  const { port, close } = await startRelay({ port: 0 });
  await close();
  const relay = start(python, ['-uc', server, String(port)]);
  await relay.prints('listening');
  return { port, [Symbol.asyncDispose]: relay[Symbol.asyncDispose] };
}

const relays = { "Conclave's relay": () => startRelay({ port: 0 }), "Summoner's relay": theirRelay };
const checks = new Map<string, () => Promise<void>>();
for (const [title, open] of Object.entries(relays)) {
  for (const [name, steps] of Object.entries(conversations)) {
    checks.set(`${name} on ${title}`, async () => {
      await using relay = await open();
      const folder = join(packageRoot, 'agents', `agent_${name}`);
      const run = ['run', folder, '--workspace', scratch, '--port', String(relay.port)];
      await using agent = start(process.execPath, [modulePath('cli/main'), ...run]);
      await agent.prints('Connected');
      await using probe = start(python, ['-u', 'probe.py', String(relay.port)]);
      for (const [sent, answer] of steps) {
        probe.type(JSON.stringify(sent));
        assert.deepEqual(JSON.parse(await probe.prints('heard ')), answer);
      }
    });
  }
}
await runChecks(checks, (check) => check());
rmSync(scratch, { recursive: true, force: true });
