import { copyFileSync, existsSync, mkdtempSync } from 'node:fs';
import { basename, join } from 'node:path';
import { readBytes } from '../../base/node/files.ts';
import type { ScratchDeployment } from '../../deployment/scratch/scratch-deployment.ts';
import type { Files, Genome } from '../../dna/genome.ts';
import { writeFiles } from '../../dna/write/folder.ts';
import { mergedFolder } from '../../dna/write/merged-folder.ts';
import { agentName, isFolder } from '../../workspace/agents/folders.ts';
import type { Contestant } from './play.ts';

/** An agent's folder, run as it is and with its secrets, or a DNA file. */
export function contestantAt(path: string, name = agentName(basename(path))): Contestant {
  if (isFolder(path)) {
    return {
      name,
      prepare: (scratch) => ({ folder: scratch.copy(path), secrets: scratch.deployment.grantedTo(path) }),
    };
  }
  const files = new Map([['dna.json', readBytes(path, Infinity)]]);
  return { name, prepare: (scratch) => ({ folder: writeScratchFolder(scratch, files), secrets: {} }) };
}

/** A parent as the editor opened it. It gets the `.env` and the secrets that the agent in `folder` has now. */
export function parentContestant(name: string, genome: Genome, folder: string | undefined): Contestant {
  return {
    name,
    prepare(scratch) {
      const copy = writeScratchFolder(scratch, parentFiles(genome));
      if (folder && existsSync(join(folder, '.env')) && !isFolder(join(folder, '.env'))) {
        copyFileSync(join(folder, '.env'), join(copy, '.env'));
      }
      return { folder: copy, agent: name, secrets: folder ? scratch.deployment.grantedTo(folder) : {} };
    },
  };
}

/** Writes a new folder inside the deployment's. */
export function writeScratchFolder(scratch: ScratchDeployment, files: Files): string {
  const folder = mkdtempSync(join(scratch.folder, 'agent_'));
  writeFiles(folder, files);
  return folder;
}

/** Gives a number to each name that an earlier contestant has. */
export function withUniqueNames(side: Contestant[]): Contestant[] {
  return side.map((contestant, at) => {
    const earlier = side.slice(0, at).filter(({ name }) => name === contestant.name).length;
    return earlier === 0 ? contestant : { ...contestant, name: `${contestant.name} (${earlier + 1})` };
  });
}

/** A parent of one strand runs as the plain agent that it is, so that nothing of merging is on both sides. */
function parentFiles(genome: Genome): Files {
  const [only, ...others] = genome.strands;
  if (!only || others.length > 0 || !/^agent\.(ts|py)$/.test(only.entry)) return mergedFolder(genome);
  return new Map(only.files).set('agent.json', JSON.stringify({ args: only.args, env: only.env }));
}
