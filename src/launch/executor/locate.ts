import { join } from 'node:path';
import { ConclaveError } from '../../base/errors.ts';
import { findProgram } from '../../base/node/programs.ts';
import { isFolder } from '../../workspace/agents/folders.ts';
import { type Command, programPath } from '../plan.ts';

/** The `command` of the `agent.json` in `folder`, with the full path of its program. */
export function locate(command: Command, folder: string): Command {
  const where = { file: join(folder, 'agent.json') };
  if (!isFolder(command.cwd)) {
    throw new ConclaveError('bad_cwd', `There is no folder ${command.cwd} to run in.`, {
      where,
      hint: 'Correct "cwd".',
    });
  }
  const file = findProgram(programPath(command.file, command.cwd), command.env.PATH);
  if (file) return { ...command, file };
  throw new ConclaveError('no_program', `"${command.file}" was not found, or cannot be executed.`, {
    where,
    hint: 'Install it, or give its full path. "command" is a list: the program, then each argument.',
  });
}
