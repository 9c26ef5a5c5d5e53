import { copyFileSync, existsSync, mkdtempSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { defaultLimits } from '../../base/limits.ts';
import { readBytes } from '../../base/node/files.ts';
import type { ScratchDeployment } from '../../deployment/scratch/scratch-deployment.ts';
import type { Files, Genome } from '../../dna/genome.ts';
import { writeFiles } from '../../dna/write/folder.ts';
import { copyRunPermissions, resultFolder } from '../../dna/write/result-folder.ts';
import { hasPackagesFor } from '../../launch/install/npm.ts';
import { agentName, isFolder, projectRoot } from '../../workspace/agents/folders.ts';
import type { Contestant } from './play.ts';

/** An agent's folder, run as it is and with its secrets, or a DNA file of up to `dnaBytes`. */
export function contestantAt(
  path: string,
  name = agentName(basename(path)),
  dnaBytes = defaultLimits.dnaBytes,
): Contestant {
  if (isFolder(path)) {
    return {
      name,
      prepare: async (scratch) => ({
        folder: await scratch.copy(path),
        secrets: scratch.deployment.grantedTo(path),
      }),
    };
  }
  const files = new Map([['dna.json', readBytes(path, dnaBytes)]]);
  return { name, prepare: (scratch) => ({ folder: writeScratchFolder(scratch, files), secrets: {} }) };
}

/** A parent as the editor opened it. It gets the `.env` and the secrets that the agent in `folder` has now. */
export function parentContestant(name: string, genome: Genome, folder: string | undefined): Contestant {
  return {
    name,
    prepare(scratch) {
      const root = folder && projectRoot(folder);
      const copy = writeGenome(scratch, genome, root);
      if (root && existsSync(join(root, '.env')) && !isFolder(join(root, '.env'))) {
        copyFileSync(join(root, '.env'), join(copy, '.env'));
      }
      return { folder: copy, agent: name, secrets: folder ? scratch.deployment.grantedTo(folder) : {} };
    },
  };
}

/** Writes the folder that saving would. It uses the npm packages in `root`, as long as it asks for the same ones. */
export function writeGenome(scratch: ScratchDeployment, genome: Genome, root: string | undefined): string {
  const files = resultFolder(genome, root);
  const folder = writeScratchFolder(scratch, files);
  if (!root) return folder;
  copyRunPermissions(root, folder, files);
  // An install through the link would write into the parent, so it is made only where none is needed.
  if (hasPackagesFor(root, folder))
    symlinkSync(join(root, 'node_modules'), join(folder, 'node_modules'), 'junction');
  return folder;
}

/** Writes a new folder inside the deployment's. */
function writeScratchFolder(scratch: ScratchDeployment, files: Files): string {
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
