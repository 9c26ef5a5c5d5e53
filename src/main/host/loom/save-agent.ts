import { basename, join, resolve } from 'node:path';
import { writeAtomically } from '../../../base/node/files.ts';
import type { CantripSpec } from '../../../model/engine/cantrip.ts';
import { agentName, newAgentPath } from '../../../workspace/agents/folders.ts';
import { moveFolder, withStaging } from '../../../workspace/agents/staging.ts';
import type { LoomContext } from './context.ts';

/** Writes an agent that casts `spec` for each question on the relay, and returns its name. */
export async function saveAgent(
  { workspace, agents, grants }: LoomContext,
  given: string,
  cast: CantripSpec,
) {
  // A cast finds its folder from the workspace, whereas an agent runs in a folder of its own.
  const spec = { ...cast, root: cast.root && resolve(workspace.root, cast.root) };
  const { cantrip, configOf } = await import('../../../engine/index.ts');
  // Refuses here what would otherwise crash the agent at its first start.
  cantrip(configOf(spec));
  const folder = newAgentPath(workspace.agents, given);
  const name = agentName(basename(folder));
  await withStaging(workspace, (staging) => {
    writeAtomically(join(staging, 'agent', 'agent.ts'), sourceOf(name, spec));
    moveFolder(join(staging, 'agent'), folder);
  });
  // A grant outlives a folder that was deleted by hand.
  grants.revokeFrom(name);
  agents.refresh();
  return name;
}

/** A valid name has no quote or backslash, so it is safe inside a string. */
function sourceOf(name: string, spec: CantripSpec): string {
  return `// Start it, then send {"to": "${name}", "ask": "…"} from the Messages view.
import { createAgent, test } from 'conclave';
import { cantrip, configOf, z } from 'conclave/engine';

const assistant = cantrip(configOf(${JSON.stringify({ ...spec, name }, null, 2)}));

const agent = createAgent({ name: '${name}', flow: { triggers: ['asked'], data: { asked: z.string() } } });

agent.uploadStates(() => 'ready');

agent.receive('ready', function onAsk({ content }) {
  const { to = '${name}', ask } = (content ?? {}) as { to?: unknown; ask?: unknown };
  return to === '${name}' && typeof ask === 'string' && ask.trim() ? test('asked', ask) : undefined;
});

// The model is asked in a sender, so that a slow answer does not hold up the next question.
agent.send('ready', { onTriggers: ['asked'], useData: true }, async function answer(question, { signal }) {
  const result = await assistant.cast(question, { signal }).result;
  const reply = { from: '${name}', question };
  if (result.status === 'completed') return { ...reply, answer: result.value };
  if (result.status === 'failed') return { ...reply, status: result.status, error: result.error };
  if (result.status === 'truncated') return { ...reply, status: result.status, summary: result.summary };
  return { ...reply, status: result.status };
});

await agent.run();
`;
}
