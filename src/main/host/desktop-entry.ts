// This is the host's entry as Electron's utility process. Of Electron it needs only `process.parentPort`.
import { enableCompileCache } from 'node:module';
import type { ErrorInfo } from '../../base/errors.ts';
import type { Host } from './host.ts';

export interface HostLaunch {
  workspace: string;
  relayPort?: number;
}
export type HostRequest = 'attach' | 'close';
export type HostReport = { type: 'ready' } | { type: 'failed'; error: ErrorInfo };

type Port = Parameters<Host['attach']>[0] & { start(): void };
interface ParentPort {
  postMessage(report: HostReport): void;
  on(event: 'message', listener: (event: { data: HostRequest; ports: Port[] }) => void): void;
}

const { parentPort } = process as unknown as { parentPort: ParentPort };
const launch: HostLaunch = JSON.parse(process.argv.at(-1) ?? '');

// Compiling is most of a start. The cache must be on before the rest is loaded, hence the late imports.
enableCompileCache();
const starting = Promise.all([import('./host.ts'), import('../../workspace/workspace.ts')]).then(
  ([{ startHost }, { locateWorkspace }]) =>
    startHost({ ...launch, workspace: locateWorkspace(launch.workspace) }),
);

async function close(): Promise<never> {
  await starting.then((host) => host.quit()).catch(() => {});
  process.exit();
}

parentPort.on('message', async ({ data, ports: [port] }) => {
  if (data === 'close' || !port) return close();
  (await starting).attach(port);
  port.start();
});
// A terminal's Ctrl+C reaches this process as well as the window's.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, close);

starting.then(
  () => parentPort.postMessage({ type: 'ready' }),
  async (error: unknown) => {
    const { errorInfo } = await import('../../base/errors.ts');
    parentPort.postMessage({ type: 'failed', error: errorInfo(error) });
  },
);
