import { app, type BrowserWindow, dialog, Notification, nativeTheme } from 'electron';
import type { MenuCommand, Theme } from '../../model/shell.ts';
import type { HostProcess } from './host-process.ts';
import { setMenu } from './menu.ts';

/** The main process's end of the preload script's `Shell`. */
export function bridge(window: BrowserWindow, host: HostProcess): void {
  const page = window.webContents;

  function tellState(): void {
    if (!page.isDestroyed())
      page.postMessage('host', host.state, host.state.type === 'ready' ? [host.openPort()] : []);
  }

  async function pickFolder(title: string): Promise<string | undefined> {
    const picked = await dialog.showOpenDialog(window, {
      title,
      properties: ['openDirectory', 'createDirectory'],
    });
    return picked.filePaths[0];
  }

  /** Held, since a notification that is collected no longer hears its click. */
  let notification: Notification | undefined;
  function notify({ title, body }: { title: string; body: string }): void {
    if (window.isFocused()) return;
    notification?.close();
    notification = new Notification({ title, body }).on('click', () => window.show());
    notification.show();
  }

  host.changes.add(tellState);
  page.ipc.on('connect', tellState);
  page.ipc.on('restart-host', () => void host.restart());
  page.ipc.on('menu', (_, commands: MenuCommand[]) => setMenu(commands, (id) => page.send('command', id)));
  page.ipc.on('theme', (_, theme: Theme) => {
    nativeTheme.themeSource = theme;
  });
  page.ipc.on('notify', (_, words) => notify(words));
  page.ipc.handle('pick-folder', (_, title: string) => pickFolder(title));
  page.ipc.on('open-workspace', async () => {
    const folder = await pickFolder('Open a workspace');
    if (!folder) return;
    const kept = process.argv.slice(1).filter((arg) => !arg.startsWith('--workspace='));
    app.relaunch({ args: [...kept, `--workspace=${folder}`] });
    app.quit();
  });
}
