// Has Summoner's own merger load our DNA of the four Python examples, alone and in the recorded pairs, and
// compares what it then sends with what it sent from its own DNA.
//
//   node scripts/public-agents/summoner-merger.ts PYTHON
//
// PYTHON is an interpreter that can import Summoner's SDK.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { packageRoot } from '../../src/base/node/paths.ts';
import { readSource } from '../../src/dna/read/source.ts';
import { writeDocument } from '../../src/dna/write/document.ts';
import { startTestRelay } from '../../src/testing/test-relay.ts';
import { runChecks } from './checks.ts';

interface Case {
  id: string;
  agent?: string;
  sources?: string[];
  flow: boolean;
  steps: { send: unknown; outputs: { kind: string }[] }[];
}

const [python] = process.argv.slice(2);
if (!python) {
  console.error("Name a Python with Summoner's SDK: node scripts/public-agents/summoner-merger.ts PYTHON");
  process.exit(2);
}

// Summoner leaves the flow and its style to the caller. The triggers come with our DNA.
const program = `
import sys
from typing import Any
from summoner.client import ClientMerger
port, flow, *paths = sys.argv[1:]
agent = ClientMerger([{"dna_path": path} for path in paths], name="merged")
if flow == "true":
    agent.flow().activate().add_arrow_style(stem="-", brackets=("[", "]"), separator=",", tip=">")
agent.initiate_all()
@agent.send(route="ready", every=3600)
async def ready() -> Any:
    return {"kind": "ready"}
agent.run(host="127.0.0.1", port=int(port), config_dict={"logger": {"log_level": "ERROR"}})
`;
/** Each step gets as long as it did when the cases were recorded. */
const STEP_MS = 900;

const scratch = mkdtempSync(join(tmpdir(), 'summoner-merger-'));
const script = join(scratch, 'load.py');
writeFileSync(script, program);
const recorded = JSON.parse(
  readFileSync(join(packageRoot, 'src/runner/python/fixtures/merge-cases.json'), 'utf8'),
);
const byKind = (payloads: { kind: string }[]) => payloads.toSorted((a, b) => a.kind.localeCompare(b.kind));

async function play(
  interpreter: string,
  { agent = '', sources = [agent], flow, steps }: Case,
): Promise<void> {
  const files = sources.map((name) => {
    const file = join(scratch, `${name}.json`);
    writeFileSync(file, writeDocument(readSource(join(packageRoot, 'agents', `agent_${name}`))));
    return file;
  });
  await using relay = await startTestRelay();
  const child = spawn(interpreter, [script, String(relay.port), String(flow), ...files], {
    cwd: scratch,
    stdio: 'inherit',
  });
  const ended = once(child, 'close');
  try {
    await relay.next({ kind: 'ready' });
    for (const { send, outputs } of steps) {
      const before = relay.messages.length;
      relay.send(send);
      await sleep(STEP_MS);
      const sent = relay.messages
        .slice(before)
        .map(({ content }) => content as { kind: string; seq?: number });
      // Ticker's hook has numbered the ready message too.
      for (const payload of sent) if (payload.seq !== undefined) payload.seq--;
      assert.deepEqual(byKind(sent), byKind(outputs));
    }
  } finally {
    child.kill('SIGKILL');
    await ended;
  }
}

const cases: Case[] = [...recorded.solo, ...recorded.merges];
await runChecks(new Map(cases.map((each) => [each.id, each])), (each) => play(python, each));
rmSync(scratch, { recursive: true, force: true });
