import { Circle } from 'lucide-react';
import { IconButton } from '../ui/controls/button.tsx';
import { allCommands, runCommand } from './commands.ts';
import type { CommandId } from './ids.ts';

/** A registered command as an icon, with its title and shortcut in the tooltip. */
export function CommandButton({ id, ...state }: { id: CommandId; disabled?: boolean; pressed?: boolean }) {
  const { icon = Circle, title = id, shortcut } = allCommands().find((command) => command.id === id) ?? {};
  return (
    <IconButton {...state} icon={icon} label={title} shortcut={shortcut} onClick={() => runCommand(id)} />
  );
}
