import { chmodSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

/** On macOS no terminal can start unless node-pty's helper is executable, and its package has shipped without that bit. */
export default function afterPack({ appOutDir }) {
  for (const entry of readdirSync(appOutDir, { recursive: true, withFileTypes: true })) {
    if (entry.name === 'spawn-helper') chmodSync(join(entry.parentPath, entry.name), 0o755);
  }
}
