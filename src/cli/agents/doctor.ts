import type { Command } from 'commander';
import { describeError, errorInfo } from '../../base/errors.ts';
import type { Diagnosis } from '../../model/agents/agent.ts';
import { withAnyHost } from '../command.ts';
import { type JsonOption, jsonOption, print, table } from '../output.ts';

export function addDoctorCommand(program: Command): void {
  program
    .command('doctor')
    .description('check that this machine and workspace can run agents')
    .option(...jsonOption)
    .action(async (options: JsonOption, command: Command) => {
      // With no host running, one is started on the relay's usual port, to learn whether that port is free.
      const found = await withAnyHost(command, ({ agents }) => agents.doctor(), {}).catch(
        (error): Diagnosis[] => [
          { subject: 'Workspace', level: 'error', message: describeError(errorInfo(error)) },
        ],
      );
      print(options, found, () =>
        table(
          found.map(({ level, subject, message, hint }) => [
            level,
            subject,
            hint ? `${message} ${hint}` : message,
          ]),
        ),
      );
      if (found.some(({ level }) => level === 'error')) process.exitCode = 1;
    });
}
