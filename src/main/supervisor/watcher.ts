import { basename, relative, sep } from 'node:path';
import { watch } from 'chokidar';
import { isGenerated } from '../../workspace/agents/folders.ts';

const quietMs = 120;
const watchedFile =
  /\.(?:py|[cm]?[jt]s|sh)$|^(?:(?:agent|dna|merge|package|client_config)\.json|TRIGGERS|requirements\.txt|\.env|\.untrusted)$/;

/** Calls `onChange` soon after agent folders, or files that could be source, come, go or change. */
export function watchAgents(workspace: string, onChange: () => void, onFault: (error: unknown) => void) {
  let timer: NodeJS.Timeout | undefined;
  const changed = () => {
    timer ??= setTimeout(() => {
      timer = undefined;
      onChange();
    }, quietMs);
  };
  // From the workspace down, so that `agents/` itself may be removed and made again.
  const watcher = watch(workspace, {
    depth: 6,
    ignoreInitial: true,
    ignorePermissionErrors: true,
    ignored(path, stats) {
      const [top, , ...inside] = relative(workspace, path).split(sep);
      if (top && top !== 'agents') return true;
      if (inside.some((name) => isGenerated(name) || name === 'state' || name === 'logs')) return true;
      return !!stats?.isFile() && !watchedFile.test(basename(path));
    },
  });
  watcher.on('all', changed).on('ready', changed).on('error', onFault);
  return {
    async close() {
      await watcher.close();
      clearTimeout(timer);
    },
  };
}
