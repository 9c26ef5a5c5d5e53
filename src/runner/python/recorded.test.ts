import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packageRoot } from '../../base/node/paths.ts';
import { folderWith } from '../../client/test-support/setup.ts';
import { runOnTestRelay } from './test-support/python-agents.ts';

const fixture = (name: string) => join(import.meta.dirname, 'fixtures', name);
const { solo, merges } = JSON.parse(readFileSync(fixture('merge-cases.json'), 'utf8'));

// Summoner's order between different senders varies from run to run.
const byKind = (payloads: any[]) => payloads.toSorted((a, b) => a.kind.localeCompare(b.kind));

async function expectSteps(folder: string, steps: { send: unknown; outputs: unknown[] }[]) {
  const agent = await runOnTestRelay(folder);
  await agent.connected();
  let seen = 0;
  for (const { send, outputs } of steps) {
    agent.say(send);
    const sent = await agent.sent(seen + outputs.length);
    expect(byKind(sent.slice(seen)), JSON.stringify(send)).toEqual(byKind(outputs));
    seen += outputs.length;
  }
  expect(await agent.stop()).toBe(0);
  expect(agent.lines).toHaveLength(seen);
}

test.for<any>(solo)('$agent, unchanged, sends what it sent on Summoner', async ({ agent, steps }) => {
  await expectSteps(join(packageRoot, 'agents', `agent_${agent}`), steps);
});

test.for<any>(merges)("ClientMerger fuses $sources as Summoner's does", async ({ steps, ...merge }) => {
  const paths = merge.sources.map((name: string) => fixture(`dna/${name}.json`));
  const folder = folderWith({
    'merge.json': JSON.stringify({ ...merge, paths }),
    'agent.py': `import json
from summoner.client import ClientMerger
from summoner.protocol.triggers import load_triggers
merge = json.load(open("merge.json", encoding="utf-8"))
agent = ClientMerger(merge["paths"], rebind_globals={"Trigger": load_triggers(json_dict=merge["triggers"] or {})})
if merge["flow"]:
    agent.flow().activate().add_arrow_style(stem="-", brackets=("[", "]"), separator=",", tip=">")
agent.initiate_all()
agent.run()
`,
  });
  await expectSteps(folder, steps);
});
