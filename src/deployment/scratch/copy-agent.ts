import { constants, existsSync, lstatSync, readlinkSync, realpathSync, symlinkSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { editAgentConfig } from '../../workspace/agents/config.ts';
import { copyFilter } from '../../workspace/agents/copying.ts';
import { isLinked, isSourcePackage, readAgentFolder } from '../../workspace/agents/folders.ts';
import { homeOfProject } from '../../workspace/projects/find.ts';

/** What a copy starts without, in the agent's own folder and in each strand's. */
const leftOut = ['state', 'logs', '.git', '.conclave'];
/** These are too large to copy, and an agent only reads them. */
const packageFolders = ['node_modules', '.venv', 'venv'];

/**
 * Copies an agent's folder into the empty folder `parent`, without its state, and gives the copy's path. The copy
 * finds the packages that the original would. A linked project is copied too, so that a run cannot write to it.
 */
export async function copyAgentFolder(folder: string, parent: string, signal?: AbortSignal): Promise<string> {
  const copy = join(parent, basename(folder));
  await copyWithoutState(folder, copy, signal);
  // A workspace has its packages two levels up, and a copy that is copied again has them beside it.
  const above = ['../..', '..'].map((up) => resolve(folder, up, 'node_modules')).find(existsSync);
  if (above) symlinkSync(above, join(parent, 'node_modules'), 'junction');

  const original = readAgentFolder(folder);
  if (isLinked(original) && !original.problem) {
    const home = homeOfProject(original.root);
    const homeCopy = join(copy, 'project', basename(home));
    await copyWithoutState(home, homeCopy, signal);
    const project = relative(copy, join(homeCopy, relative(home, original.root)));
    editAgentConfig(copy, (config) => ({ ...config, project }));
  }
  return copy;
}

async function copyWithoutState(folder: string, copy: string, signal?: AbortSignal): Promise<void> {
  const source = realpathSync(folder);
  const inCopy = (path: string) => join(copy, relative(source, path));
  const isHome = (path: string) => path === source || dirname(path) === join(source, 'strands');
  const links = new Map<string, string>();
  const fits = copyFilter(source, 'Move its data out of the folder, and leave a symbolic link in its place.');

  function isCopied(path: string): boolean {
    signal?.throwIfAborted();
    if (path === source) return true;
    const name = basename(path);
    if (isHome(dirname(path)) && leftOut.includes(name) && !isSourcePackage(path)) return false;
    const stats = lstatSync(path);
    if (packageFolders.includes(name) || existsSync(join(path, 'pyvenv.cfg'))) {
      links.set(inCopy(path), path);
      return false;
    }
    if (stats.isSymbolicLink()) {
      // A link within the folder must stay within the copy, or every copy would write to the original's files.
      const target = resolve(dirname(path), readlinkSync(path));
      const home = [source, resolve(folder)].find((each) => `${target}${sep}`.startsWith(each + sep));
      links.set(inCopy(path), home ? join(copy, relative(home, target)) : target);
    }
    return !stats.isSymbolicLink() && fits(path);
  }

  await cp(source, copy, { recursive: true, mode: constants.COPYFILE_FICLONE, filter: isCopied });
  for (const [link, target] of links) symlinkSync(target, link, linkType(target));
}

/** Windows lets anyone make a junction, but only to a folder. Other systems ignore the type. */
function linkType(target: string): 'junction' | 'file' {
  return lstatSync(target, { throwIfNoEntry: false })?.isDirectory() ? 'junction' : 'file';
}
