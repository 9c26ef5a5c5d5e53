import { cpSync, existsSync, lstatSync, readlinkSync, realpathSync, symlinkSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';

/** What a copy starts without, in the agent's own folder and in each strand's. */
const leftOut = ['state', 'logs', '.git'];
/** These are too large to copy, and an agent only reads them. */
const packageFolders = ['node_modules', '.venv', 'venv'];

/**
 * Copies an agent's folder into the empty folder `parent`, without its state, and gives the copy's path. The copy
 * finds the packages that the original would.
 */
export function copyAgentFolder(folder: string, parent: string): string {
  const source = realpathSync(folder);
  const copy = join(parent, basename(folder));
  const inCopy = (path: string) => join(copy, relative(source, path));
  const isHome = (path: string) => path === source || dirname(path) === join(source, 'strands');
  const links = new Map<string, string>();

  function isCopied(path: string): boolean {
    if (path === source) return true;
    const name = basename(path);
    if (isHome(dirname(path)) && leftOut.includes(name)) return false;
    const stats = lstatSync(path);
    if (packageFolders.includes(name)) {
      links.set(inCopy(path), path);
      return false;
    }
    if (stats.isSymbolicLink()) {
      // A link within the folder must stay within the copy, or every copy would write to the original's files.
      const target = resolve(dirname(path), readlinkSync(path));
      const home = [source, resolve(folder)].find((each) => `${target}${sep}`.startsWith(each + sep));
      links.set(inCopy(path), home ? join(copy, relative(home, target)) : target);
    }
    // A socket or a pipe belongs to a running agent, and cannot be copied.
    return stats.isFile() || stats.isDirectory();
  }

  cpSync(source, copy, { recursive: true, filter: isCopied });
  const ofWorkspace = resolve(folder, '..', '..', 'node_modules');
  if (existsSync(ofWorkspace)) links.set(join(parent, 'node_modules'), ofWorkspace);
  for (const [link, target] of links) symlinkSync(target, link, linkType(target));
  return copy;
}

/** Windows lets anyone make a junction, but only to a folder. Other systems ignore the type. */
function linkType(target: string): 'junction' | 'file' {
  return lstatSync(target, { throwIfNoEntry: false })?.isDirectory() ? 'junction' : 'file';
}
