import { Menu, type MenuItemConstructorOptions } from 'electron';
import type { MenuCommand } from '../../model/shell.ts';

const isMac = process.platform === 'darwin';

/** The menu items that the system carries out. They follow the page's commands of the same group. */
const nativeItems: Record<string, MenuItemConstructorOptions[]> = {
  File: [{ role: isMac ? 'close' : 'quit' }],
  View: [{ role: 'resetZoom' }, { role: 'zoomIn' }, { role: 'zoomOut' }, { role: 'togglefullscreen' }],
  Help: [{ role: 'toggleDevTools' }],
};

/** Mirrors the page's commands, one menu for each group. */
export function setMenu(commands: MenuCommand[], run: (id: string) => void): void {
  const item = ({ id, title, shortcut }: MenuCommand): MenuItemConstructorOptions => ({
    id,
    label: title,
    // The page handles keys. On macOS the menu would take a bare letter away from text fields.
    accelerator: shortcut?.startsWith('Mod+')
      ? shortcut.replace('Mod', 'CmdOrCtrl').replace('Arrow', '')
      : undefined,
    registerAccelerator: false,
    click: () => run(id),
  });
  const menu = (group: string): MenuItemConstructorOptions => {
    const native = nativeItems[group];
    const own = commands.filter((command) => command.group === group).map(item);
    return { label: group, submenu: native ? [...own, { type: 'separator' }, ...native] : own };
  };
  const groups = new Set(commands.map(({ group }) => group).filter((group) => !nativeItems[group]));
  Menu.setApplicationMenu(
    Menu.buildFromTemplate([
      ...(isMac ? [{ role: 'appMenu' } as const] : []),
      menu('File'),
      { role: 'editMenu' },
      ...['View', ...groups, 'Help'].map(menu),
    ]),
  );
}
