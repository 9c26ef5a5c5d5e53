import { createHash } from 'node:crypto';
import { dirname, join } from 'node:path';
import { parseArgs } from 'node:util';
import { app } from 'electron';
import { locateWorkspace } from '../../workspace/workspace.ts';
import { bridge } from './bridge.ts';
import { HostProcess } from './host-process.ts';
import { declarePageScheme, servePage } from './page.ts';
import { createWindow } from './window.ts';

const out = dirname(import.meta.dirname);
const flags = parseArgs({
  args: process.argv.slice(1),
  options: { workspace: { type: 'string' }, 'relay-port': { type: 'string' }, version: { type: 'boolean' } },
  strict: false,
}).values as { workspace?: string; 'relay-port'?: string; version?: boolean };
// Set-up asks the packaged app for this, to learn whether Chromium's sandbox can start.
if (flags.version) {
  console.log(app.getVersion());
  process.exit();
}
const workspace = locateWorkspace(flags.workspace).root;

// A profile for each workspace keeps their layouts apart, and allows one window for each.
const profile = createHash('sha256').update(workspace).digest('hex').slice(0, 16);
app.setName('Conclave');
app.setPath('userData', join(app.getPath('appData'), 'Conclave', profile));
declarePageScheme();

if (app.requestSingleInstanceLock()) void app.whenReady().then(start);
else {
  console.error(`Conclave already has a window on ${workspace}. That window was brought to the front.`);
  app.quit();
}

function start(): void {
  const relayPort = flags['relay-port'] === undefined ? undefined : Number(flags['relay-port']);
  const host = new HostProcess({ workspace, relayPort });
  servePage(join(out, 'renderer'));
  const window = createWindow(out);
  bridge(window, host);

  app.on('second-instance', () => window.show());
  app.on('window-all-closed', () => app.quit());
  app.once('will-quit', (event) => {
    event.preventDefault();
    void host.close().then(() => app.exit());
  });
}
