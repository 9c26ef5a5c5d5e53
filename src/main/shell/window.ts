import { join } from 'node:path';
import { BrowserWindow, dialog, nativeTheme, shell } from 'electron';
import { resourcePath } from '../../base/node/paths.ts';
import { PAGE_URL } from './page.ts';

export function createWindow(out: string): BrowserWindow {
  const window = new BrowserWindow({
    width: 1440,
    height: 900,
    minWidth: 720,
    minHeight: 480,
    icon: resourcePath('icon.png'),
    backgroundColor: nativeTheme.shouldUseDarkColors ? '#111216' : '#f5f5f7',
    autoHideMenuBar: true,
    webPreferences: { preload: join(out, 'preload', 'index.cjs'), sandbox: true, spellcheck: false },
  });
  const page = window.webContents;
  page.on('will-navigate', (event) => event.url === PAGE_URL || event.preventDefault());
  page.setWindowOpenHandler(({ url }) => {
    void offerLink(window, url);
    return { action: 'deny' };
  });
  // The host holds all state, so a page that has crashed is simply loaded again.
  page.on('render-process-gone', (_, { reason }) => {
    // Reloading from inside this event crashes Electron itself.
    if (reason !== 'clean-exit' && reason !== 'launch-failed') setImmediate(() => page.reload());
  });
  void window.loadURL(PAGE_URL);
  return window;
}

/** Links come from models and peers, so the user sees the real address before it opens. */
async function offerLink(window: BrowserWindow, url: string): Promise<void> {
  if (!/^https?:\/\//.test(url)) return;
  const { response } = await dialog.showMessageBox(window, {
    message: 'Open this link in your browser?',
    detail: url,
    buttons: ['Open', 'Cancel'],
    cancelId: 1,
  });
  if (response === 0) await shell.openExternal(url);
}
