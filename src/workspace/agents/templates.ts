import { existsSync, readdirSync } from 'node:fs';
import { basename, join, relative, sep } from 'node:path';
import { readText, writeAtomically } from '../../base/node/files.ts';
import { agentFolderPrefix } from '../../model/agents/agent.ts';
import type { Workspace } from '../workspace.ts';
import { examplePath } from './examples.ts';
import { agentName, isGenerated, newAgentPath, readAgentFolder } from './folders.ts';
import { readSources } from './sources.ts';
import { moveFolder, withStaging } from './staging.ts';

/** What a template calls its agent. A valid name has no quote or backslash, so it is safe inside a string. */
const placeholder = 'MyAgent';

const isLeftOut = (name: string) => isGenerated(name) || /^(?:state|logs|\.env)$|\.test\.ts$/.test(name);

/** Copies one of our templates or examples, with each key of `words` replaced by its value. */
function writeCopy(source: string, target: string, words: Record<string, string>): string {
  for (const entry of readdirSync(source, { recursive: true, withFileTypes: true })) {
    const path = relative(source, join(entry.parentPath, entry.name));
    if (!entry.isFile() || path.split(sep).some(isLeftOut)) continue;
    const text = Object.entries(words).reduce(
      (all, [from, to]) => all.replaceAll(from, () => to),
      readText(join(source, path)),
    );
    writeAtomically(join(target, path), text);
  }
  return target;
}

/** Writes a new agent folder from one of our templates or examples, and returns the agent's name. */
export async function copyAgent(
  workspace: Workspace,
  source: string,
  given: string,
  url = '',
): Promise<string> {
  // The address goes inside a quoted string. A URL means the same with these characters escaped.
  const address = url.replace(/['\\\s]/g, (char) => (char === "'" ? '%27' : encodeURIComponent(char)));
  const name = agentName(basename(newAgentPath(workspace.agents, given)));
  return withStaging(workspace, (staging) => {
    const draft = writeCopy(source, join(staging, 'agent'), {
      [placeholder]: name,
      "'MyAddress'": `'${address}'`,
    });
    moveFolder(draft, newAgentPath(workspace.agents, given));
    return name;
  });
}

/**
 * Finds an unchanged copy of one of our examples in the workspace, or adds one. Where the user has other code
 * under the example's name, that is left alone and the copy is named `DemoNAME`.
 *
 * @param peers The names that the examples which this one asks were placed under, so that it never asks the user's.
 */
export async function placeExample(
  workspace: Workspace,
  example: string,
  peers: Record<string, string> = {},
): Promise<{ name: string; added: boolean }> {
  const words = Object.fromEntries(Object.entries(peers).map(([peer, name]) => [`'${peer}'`, `'${name}'`]));
  return withStaging(workspace, (staging) => {
    const draft = writeCopy(examplePath(example), join(staging, agentFolderPrefix + example), words);
    for (let attempt = 0; ; attempt++) {
      const name = attempt === 0 ? example : `Demo${example}${attempt > 1 ? attempt : ''}`;
      const path = join(workspace.agents, agentFolderPrefix + name);
      if (existsSync(path)) {
        if (whatRuns(path) === whatRuns(draft)) return { name, added: false };
        continue;
      }
      moveFolder(draft, newAgentPath(workspace.agents, name));
      return { name, added: true };
    }
  });
}

/** Equal for two folders that run the same code. Their `.env` files may differ. */
function whatRuns(path: string): string {
  const folder = readAgentFolder(path);
  const sources = [...readSources(folder)].map(([file, digest]) => [relative(path, file), digest]);
  return JSON.stringify([
    folder.config.command,
    folder.untrusted,
    folder.problem,
    sources.filter(([file]) => file !== '.env'),
  ]);
}
