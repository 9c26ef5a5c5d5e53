import { existsSync } from 'node:fs';
import { relative, sep } from 'node:path';
import { ConclaveError } from '../../base/errors.ts';
import { readAgentConfig } from '../../workspace/agents/config.ts';
import { readAgentFolder } from '../../workspace/agents/folders.ts';
import { entryPaths } from '../../workspace/agents/sources.ts';
import { findEntries } from '../../workspace/projects/entries.ts';
import { isCode, StartSettings } from '../genome.ts';

export interface FolderStart {
  /** The folder of its code. */
  root: string;
  /** The file where its code begins, or `dna.json`. */
  entry: string;
  start: StartSettings | undefined;
}

/** How an agent's folder starts, in the terms of DNA. A project whose start is not chosen yet still has genes. */
export function readFolderStart(folder: string, configBytes: number): FolderStart {
  const agent = readAgentFolder(folder, configBytes);
  const { root, kind, served, problem } = agent;
  if (problem && problem.code !== 'unclear_entry')
    throw ConclaveError.from({ where: { file: folder }, ...problem });
  const start = StartSettings.parse(readAgentConfig(folder, configBytes));
  // A project may be served by a guess, which its `agent.json` does not have.
  if (served) start.serve ??= `${served.file}:${served.name}`;
  if (kind === 'dna') return { root, entry: 'dna.json', start: undefined };

  const own = (file: string) => relative(root, file).split(sep).join('/');
  const guesses = () => findEntries(root).map(({ entry }) => entry.replace(/:[^:]*$/, ''));
  const isEntry = (path: string) => isCode(path) && !path.startsWith('../') && existsSync(`${root}/${path}`);
  const entry = entryPaths(agent).map(own).find(isEntry) ?? guesses().find(isEntry);
  if (!entry) {
    throw new ConclaveError(
      'no_entry',
      'This agent has no Python or TypeScript source, so it has no genes to read.',
      {
        where: { file: folder },
        hint: 'Name a Python or Node project, or a DNA file.',
      },
    );
  }
  const isUsual = Object.keys(start).length === 0 && kind !== 'project' && entry === agent.entry;
  return { root, entry, start: isUsual ? undefined : start };
}
