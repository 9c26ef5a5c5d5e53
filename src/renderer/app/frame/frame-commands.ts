import {
  ArrowLeft,
  ArrowRight,
  FolderOpen,
  Keyboard,
  Monitor,
  Moon,
  PanelBottom,
  PanelLeft,
  PanelRight,
  RotateCw,
  Search,
  Settings,
  Sun,
  X,
} from 'lucide-react';
import { shell } from '../../ui/shell.ts';
import { setTheme } from '../../ui/theme.ts';
import { inGroup, type WindowCommand } from '../commands.ts';
import { contributionsTo } from '../features.ts';
import { openFrameDialog, setRegion, showSettings } from '../layout.ts';
import { goBack, goForward, select, showView, useNavigation } from '../navigation.ts';

const desktopOnly = () => !shell && 'Only the desktop app can do this.';
const filterField = () => document.querySelector<HTMLInputElement>('.view:not([inert]) input[type=search]');

export const frameCommands: WindowCommand[] = [
  ...inGroup('View', [
    {
      id: 'palette',
      title: 'Search commands',
      icon: Search,
      shortcut: 'Mod+K',
      run: () => openFrameDialog('palette'),
    },
    ...contributionsTo('views').map(({ id, title, icon }, at) => ({
      id: `view.${id}` as const,
      title: `Go to ${title}`,
      icon,
      shortcut: at < 9 ? `Mod+${at + 1}` : undefined,
      run: () => showView(id),
    })),
    { id: 'back', title: 'Back', icon: ArrowLeft, shortcut: 'Alt+ArrowLeft', run: goBack },
    { id: 'forward', title: 'Forward', icon: ArrowRight, shortcut: 'Alt+ArrowRight', run: goForward },
    {
      id: 'filter',
      title: 'Focus the filter',
      icon: Search,
      shortcut: '/',
      unavailable: () => !filterField() && 'This view has no filter.',
      run: () => filterField()?.focus(),
    },
    {
      id: 'deselect',
      title: 'Clear the selection',
      icon: X,
      shortcut: 'Escape',
      run: () => useNavigation.getState().selection && select(undefined),
    },
    {
      id: 'sidebar',
      title: 'Toggle agents',
      icon: PanelLeft,
      shortcut: 'Mod+B',
      run: () => setRegion('sidebar'),
    },
    {
      id: 'drawer',
      title: 'Toggle output',
      icon: PanelBottom,
      shortcut: 'Mod+J',
      run: () => setRegion('drawer'),
    },
    {
      id: 'details',
      title: 'Toggle details',
      icon: PanelRight,
      shortcut: 'Mod+I',
      run: () => setRegion('details'),
    },
    { id: 'theme.light', title: 'Light theme', icon: Sun, run: () => setTheme('light') },
    { id: 'theme.dark', title: 'Dark theme', icon: Moon, run: () => setTheme('dark') },
    { id: 'theme.system', title: "Follow the system's theme", icon: Monitor, run: () => setTheme('system') },
  ]),
  ...inGroup('File', [
    {
      id: 'workspace.open',
      title: 'Open workspace…',
      icon: FolderOpen,
      unavailable: desktopOnly,
      run: () => shell?.openWorkspace(),
    },
    {
      id: 'host.restart',
      title: 'Restart the host, stopping all agents',
      icon: RotateCw,
      unavailable: desktopOnly,
      run: () => shell?.restartHost(),
    },
    { id: 'settings', title: 'Settings', icon: Settings, shortcut: 'Mod+,', run: () => showSettings() },
  ]),
  ...inGroup('Help', [
    {
      id: 'keys',
      title: 'Keyboard shortcuts',
      icon: Keyboard,
      shortcut: '?',
      run: () => openFrameDialog('keys'),
    },
  ]),
];
