import { readdirSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import type { Template } from '../../model/agents.ts';
import { readText, writeAtomically } from '../../system/files.ts';
import { resourcePath } from '../../system/paths.ts';
import type { Workspace } from '../../system/workspace.ts';
import { agentName, newAgentPath } from './discovery.ts';
import { moveFolder, withStaging } from './staging.ts';

/** What a template calls its agent. A valid name has no quote or backslash, so it is safe inside a string. */
const placeholder = 'MyAgent';

/** Writes a new agent folder, and returns the agent's name. */
export async function createAgent(workspace: Workspace, given: string, template: Template): Promise<string> {
  const name = agentName(basename(newAgentPath(workspace.agents, given)));
  const source = resourcePath('templates', template);
  return withStaging(workspace, (staging) => {
    const draft = join(staging, 'agent');
    for (const entry of readdirSync(source, { recursive: true, withFileTypes: true })) {
      const file = join(entry.parentPath, entry.name);
      if (!entry.isFile() || file.endsWith('.pyc')) continue;
      writeAtomically(join(draft, relative(source, file)), readText(file).replaceAll(placeholder, name));
    }
    moveFolder(draft, newAgentPath(workspace.agents, given));
    return name;
  });
}
