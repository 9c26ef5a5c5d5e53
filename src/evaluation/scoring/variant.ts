import { createHash } from 'node:crypto';
import { basename, join, resolve } from 'node:path';
import { ConclaveError, errorInfo } from '../../base/errors.ts';
import { codeDigest, sourceFiles } from '../../base/node/source-files.ts';
import { collectFiles } from '../../dna/read/files.ts';
import { isNamed } from '../../model/asking/wire.ts';
import type { Evaluation } from '../../model/evaluation/definition.ts';
import { type AgentFolder, findAgent, isFolder, readAgentFolder } from '../../workspace/agents/folders.ts';
import { SavedGroups } from '../../workspace/agents/groups.ts';
import { requireTrust } from '../../workspace/agents/trust.ts';
import type { WorkspaceConfig } from '../../workspace/config.ts';
import { contestantAt } from '../trial/contestants.ts';
import type { Contestant } from '../trial/play.ts';

/** What a run scores: an agent or a draft of one, with the others of its group. */
export interface Variant {
  /** What its runs are listed under. */
  name: string;
  /** The folder of the agent that is scored. A draft has none. */
  folder?: string;
  /** In the order in which they start. Each runs under its `name`. */
  members: Contestant[];
  /** The folders of the members that are not scored. */
  others?: string[];
  /** The member that gets the inputs. */
  asked: string;
  /** Whether the members all start at once. */
  together?: boolean;
}

/**
 * `subject` is an agent's name or folder, or a draft, which the caller must have the user's trust for. It takes the
 * place of the evaluation's agent, or of the member `inPlaceOf`. Among others it runs under the name that they know.
 */
export function variantOf(
  config: WorkspaceConfig,
  { settings }: Pick<Evaluation, 'settings'>,
  subject: string | Contestant = settings.agent,
  { inPlaceOf }: { inPlaceOf?: string } = {},
): Variant {
  const group =
    settings.group === undefined ? undefined : new SavedGroups(config.settings).get(settings.group);
  const folder = typeof subject === 'string' ? folderOf(config, subject) : undefined;
  const own = folder ? contestantAt(folder.path) : (subject as Contestant);
  const listed = group?.members ?? [];
  const find = (wanted: string) => listed.find((name) => isNamed(name, wanted));

  const usual = find(settings.agent) ?? basename(settings.agent);
  const names = listed.includes(usual) ? listed : [...listed, usual];
  const replaced = (inPlaceOf && find(inPlaceOf)) || usual;
  // A member that is named as the subject is asked as it is, and nobody is replaced.
  const member =
    folder && !inPlaceOf && listed.includes(own.name) && isListed(config, folder) ? own.name : undefined;
  const runsAs = member ?? (folder && !group ? own.name : replaced);
  const others: string[] = [];
  const members = names.map((name): Contestant => {
    if (name === (member ?? replaced)) return { ...own, name: runsAs };
    const { path } = folderOf(config, name);
    others.push(path);
    return contestantAt(path, name);
  });
  const asked = member ?? (replaced === usual ? runsAs : usual);
  return { name: own.name, folder: folder?.path, members, others, asked, together: group?.together };
}

const isListed = ({ workspace }: WorkspaceConfig, { path }: AgentFolder) =>
  path === join(workspace.agents, basename(path));

/** Throws for an agent that cannot run, or that awaits trust: an evaluation's file may come from anyone. */
function folderOf(config: WorkspaceConfig, given: string): AgentFolder {
  const folder = /[\\/]|^\./.test(given) ? readAgentFolder(resolve(given)) : listedOrLocal(config, given);
  if (folder.problem) throw ConclaveError.from({ where: { file: folder.path }, ...folder.problem });
  requireTrust(folder, folder.agent);
  return folder;
}

function listedOrLocal(config: WorkspaceConfig, name: string): AgentFolder {
  try {
    return findAgent(config.workspace, name);
  } catch (cause) {
    if (isFolder(name)) return readAgentFolder(resolve(name));
    const group = new SavedGroups(config.settings).list().find((each) => each.name === name);
    if (!group) throw cause;
    throw new ConclaveError('unknown_agent', `${name} is a group, and one agent must get the inputs.`, {
      hint: `Write "group: ${name}" in the evaluation, and name one of these as its agent: ${group.members.join(', ')}.`,
    });
  }
}

/** Changes with any file that the DNA of these folders would carry, and says nothing of their `.env` or state. */
export function dnaHash(folders: string[], maxBytes: number): string {
  const hash = createHash('sha256');
  for (const folder of folders) {
    try {
      for (const [path, content] of collectFiles(folder, undefined, maxBytes).files)
        hash.update(`${path}\0${content.length}\0`).update(content);
    } catch (error) {
      if (errorInfo(error).code !== 'too_large') throw error;
      // A project with more data than DNA can carry is known by its code.
      hash.update(codeDigest(sourceFiles(folder)));
    }
  }
  return hash.digest('hex').slice(0, 12);
}
