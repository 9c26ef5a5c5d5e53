import type { LucideIcon } from 'lucide-react';
import type { MenuCommand } from '../../model/shell.ts';
import { matchesShortcut } from '../ui/controls/shortcut.tsx';
import { attempt, toast } from '../ui/feedback/toast.tsx';
import { shell } from '../ui/shell.ts';
import type { CommandId, ViewId } from './ids.ts';
import { showView, useNavigation } from './navigation.ts';

/** A row of the palette: a command, or a search result such as an agent or a turn. */
export interface PaletteEntry extends MenuCommand {
  icon?: LucideIcon;
  keywords?: string[];
  /** The view that it acts on. Its shortcut works only there, and running it brings that view forward. */
  view?: ViewId;
  /** Why it cannot be run now, if so. */
  unavailable?(): string | undefined | false;
  /** What it throws is shown to the user. */
  run(): unknown;
}

export interface WindowCommand extends PaletteEntry {
  id: CommandId;
}

/** Puts commands under one heading of the palette and the menu. */
export function inGroup(group: string, list: Omit<WindowCommand, 'group'>[], view?: ViewId): WindowCommand[] {
  return list.map((command) => ({ view, ...command, group }));
}

let commands: WindowCommand[] = [];

export const allCommands = (): readonly WindowCommand[] => commands;

export function runCommand(which: CommandId | PaletteEntry): void {
  const command = typeof which === 'string' ? commands.find(({ id }) => id === which) : which;
  void attempt(() => {
    if (!command) throw new Error(`There is no command "${which}".`);
    const reason = command.unavailable?.();
    if (reason) return toast(reason);
    if (command.view) showView(command.view);
    return command.run();
  });
}

/** Gives the keyboard, the native menu and the palette their one list of commands. */
export function installCommands(list: WindowCommand[]): void {
  commands = list;
  shell?.setMenu(list.map(({ id, title, group, shortcut }) => ({ id, title, group, shortcut })));
  shell?.onCommand((id) => runCommand(id as CommandId));
  // An editor or a terminal takes every key that reaches it, so there a shortcut is caught on its way down.
  window.addEventListener('keydown', (event) => takesAllKeys(event.target) && dispatch(event), {
    capture: true,
  });
  window.addEventListener('keydown', dispatch);
}

function dispatch(event: KeyboardEvent): void {
  const command = commands.find((each) => answers(each, event));
  if (!command) return;
  event.preventDefault();
  event.stopPropagation();
  runCommand(command);
}

const takesAllKeys = (target: unknown) =>
  target instanceof Element && target.closest('.monaco-editor, .xterm') !== null;

const TEXT = 'input:not([type=checkbox], [type=radio]), textarea, select, [contenteditable], .monaco-editor';
/** Keys that edit text. Mod+Shift+X is not among them: it stops all agents, from anywhere. */
const EDITING_KEYS = /^(Mod|Alt)\+([ACVXYZ]|Shift\+[CVZ]|(Shift\+)?(Arrow\w+|Backspace|Delete))$/;

function answers({ shortcut, view }: WindowCommand, event: KeyboardEvent): boolean {
  if (!shortcut || event.defaultPrevented || !matchesShortcut(shortcut, event)) return false;
  if (view && view !== useNavigation.getState().view) return false;
  const target = event.target instanceof Element ? event.target : document.body;
  const isPlain = !/^(Mod|Alt)\+|^(Shift\+)?F\d/.test(shortcut);
  if (target.closest('[role=dialog], [role=menu]')) return !isPlain && !view && !EDITING_KEYS.test(shortcut);
  return !target.closest(TEXT) || !(isPlain || EDITING_KEYS.test(shortcut));
}
