// Every command loads this file first, so it imports nothing: importing `node:fs` alone costs a tenth of a start.

/** From 22.18 Node strips types unasked. Before 22, better-sqlite3 crashes it outright. */
export function isFit(version) {
  const [major, minor] = version.split('.').map(Number);
  return major >= 24 || (major === 23 && minor >= 6) || (major === 22 && minor >= 18);
}

/** Names a checkout's latest bundle, and the stamp of each file that went into it. */
export const bundleRecord = '.cache/bundles/latest.json';

/** Returns a string that changes whenever the file does. */
export function stampOf(file) {
  const stats = process.getBuiltinModule('node:fs').statSync(file, { throwIfNoEntry: false });
  return stats ? `${stats.size} ${stats.mtimeMs}` : '';
}

/** The folder of the bundle to run, unless this is a checkout that has changed since it was bundled. */
export function readyBundle() {
  const { existsSync, readFileSync } = process.getBuiltinModule('node:fs');
  const { join, sep } = process.getBuiltinModule('node:path');
  const root = join(import.meta.dirname, '..', '..', sep);
  if (!existsSync(`${root}src`) || root.includes(`${sep}node_modules${sep}`))
    return join(root, 'dist', 'bundle');
  if (!existsSync(root + bundleRecord)) return undefined;
  const { folder, stamps } = JSON.parse(readFileSync(root + bundleRecord, 'utf8'));
  const fresh = stamps.every(([file, stamp]) => stampOf(root + file) === stamp);
  return fresh && existsSync(root + folder) ? join(root, folder) : undefined;
}
