import { readdirSync } from 'node:fs';
import { basename, join, relative, sep } from 'node:path';
import { readText, writeAtomically } from '../../base/node/files.ts';
import type { Workspace } from '../workspace.ts';
import { agentName, isGenerated, newAgentPath } from './folders.ts';
import { moveFolder, withStaging } from './staging.ts';

/** What a template calls its agent. A valid name has no quote or backslash, so it is safe inside a string. */
const placeholder = 'MyAgent';

const isLeftOut = (name: string) => isGenerated(name) || /^(?:state|logs|\.env)$|\.test\.ts$/.test(name);

/** Writes a new agent folder from one of our templates or examples, and returns the agent's name. */
export async function copyAgent(workspace: Workspace, source: string, given: string): Promise<string> {
  const name = agentName(basename(newAgentPath(workspace.agents, given)));
  return withStaging(workspace, (staging) => {
    const draft = join(staging, 'agent');
    for (const entry of readdirSync(source, { recursive: true, withFileTypes: true })) {
      const path = relative(source, join(entry.parentPath, entry.name));
      if (!entry.isFile() || path.split(sep).some(isLeftOut)) continue;
      writeAtomically(join(draft, path), readText(join(source, path)).replaceAll(placeholder, name));
    }
    moveFolder(draft, newAgentPath(workspace.agents, given));
    return name;
  });
}
