import { rootCommand } from '../root-command.ts';
import { addRunCommands } from './commands.ts';

/** The command line with only `run`. */
export const program = rootCommand();

addRunCommands(program);
