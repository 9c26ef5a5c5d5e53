import { existsSync } from 'node:fs';
import { basename, join, relative, sep } from 'node:path';
import { type FSWatcher, watch } from 'chokidar';
import { isGenerated, isSourcePackage } from '../../workspace/agents/folders.ts';

const quietMs = 120;
/**
 * How many folders deep a change is noticed. Chokidar's own `depth` must not be used: with it, each folder gets a
 * watch of its own, and on Windows a watched folder keeps those above it from being renamed or removed.
 */
const maxDepth = 6;
const unwatchedFolder = /^(?:state|logs|\.(?:conclave|next|mastra|turbo|yarn|tox))$/;
const watchedFile =
  /\.(?:py|[cm]?[jt]sx?|sh)$|^(?:(?:agent|dna|merge|package|client_config|langgraph)\.json|TRIGGERS|requirements\.txt|pyproject\.toml|\.env|\.untrusted)$/;

export interface AgentWatcher {
  /** Watches these linked projects too, and no others. */
  follow(projects: string[]): void;
  close(): Promise<void>;
}

/** Calls `onChange` soon after agent folders, or files that could be source, come, go or change. */
export function watchAgents(
  workspace: string,
  onChange: () => void,
  onFault: (error: unknown) => void,
): AgentWatcher {
  let timer: NodeJS.Timeout | undefined;
  const changed = () => {
    timer ??= setTimeout(() => {
      timer = undefined;
      onChange();
    }, quietMs);
  };
  /** `within` gives the part of a path that is inside an agent's code, or undefined for a path of no agent's. */
  const watchUnder = (root: string, within: (parts: string[]) => string[] | undefined) =>
    watch(root, {
      ignoreInitial: true,
      ignorePermissionErrors: true,
      ignored(path, stats) {
        const parts = relative(root, path).split(sep);
        const inside = within(parts);
        if (!inside || parts.length > maxDepth + 1 || inside.some(isGenerated)) return true;
        if (unwatchedFolder.test(inside.at(-1) ?? '') && !isSourcePackage(path)) return true;
        if (stats?.isDirectory()) return existsSync(join(path, 'pyvenv.cfg'));
        return !!stats?.isFile() && !watchedFile.test(basename(path));
      },
    })
      .on('all', changed)
      .on('ready', changed)
      .on('error', onFault);

  // From the workspace down, so that `agents/` itself may be removed and made again.
  const own = watchUnder(workspace, ([top, , ...inside]) => (top && top !== 'agents' ? undefined : inside));
  const linked = new Map<string, FSWatcher>();
  return {
    follow(projects) {
      for (const [root, watcher] of linked) {
        if (!projects.includes(root) && linked.delete(root)) void watcher.close();
      }
      for (const root of projects)
        if (!linked.has(root))
          linked.set(
            root,
            watchUnder(root, (parts) => parts),
          );
    },
    async close() {
      await Promise.all([own, ...linked.values()].map((watcher) => watcher.close()));
      clearTimeout(timer);
    },
  };
}
