import { basename, join } from 'node:path';
import { writeAtomically } from '../../../base/node/files.ts';
import type { CantripSpec } from '../../../model/engine/cantrip.ts';
import { agentName, newAgentPath } from '../../../workspace/agents/folders.ts';
import { moveFolder, withStaging } from '../../../workspace/agents/staging.ts';
import type { LoomContext } from './context.ts';

/** Writes an agent that casts `spec` for each question on the relay, and returns its name. */
export async function saveAgent({ workspace, agents }: LoomContext, given: string, spec: CantripSpec) {
  const { cantrip, configOf } = await import('../../../engine/index.ts');
  // Refuses here what would otherwise crash the agent at its first start.
  cantrip(configOf(spec));
  const folder = newAgentPath(workspace.agents, given);
  const name = agentName(basename(folder));
  await withStaging(workspace, (staging) => {
    writeAtomically(join(staging, 'agent', 'agent.ts'), sourceOf(name, spec));
    moveFolder(join(staging, 'agent'), folder);
  });
  agents.refresh();
  return name;
}

/** A valid name has no quote or backslash, so it is safe inside a string. */
function sourceOf(name: string, spec: CantripSpec): string {
  return `// Start it, then send {"to": "${name}", "ask": "…"} from the Messages view.
import { createAgent, test } from 'conclave';
import { cantrip, configOf } from 'conclave/engine';

const spell = cantrip(configOf(${JSON.stringify({ ...spec, name }, null, 2)}));

const agent = createAgent({ name: '${name}', flow: { triggers: ['ok'] } });
const replies: object[] = [];

agent.uploadStates(() => 'ready');

agent.receive('ready', async function answer({ content }) {
  const { to = '${name}', ask } = (content ?? {}) as { to?: unknown; ask?: unknown };
  if (to !== '${name}' || typeof ask !== 'string' || !ask.trim()) return undefined;
  const result = await spell.cast(ask).result;
  const said = result.status === 'completed' ? { answer: result.value } : { status: result.status };
  replies.push({ from: '${name}', ...said });
  return test('ok');
});

agent.send('ready', { onActions: ['test'] }, function reply() {
  return replies.shift();
});

await agent.run();
`;
}
