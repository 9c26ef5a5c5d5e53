import type { Command } from 'commander';
import { addConfigCommands } from './config.ts';
import { addDoctorCommand } from './doctor.ts';
import { addFolderCommands } from './folders.ts';
import { addGroupCommands } from './groups.ts';
import { addLogCommands } from './logs.ts';
import { addRunningCommands } from './running.ts';
import { addSecretCommands } from './secrets.ts';

export function addAgentsCommands(program: Command): void {
  addRunningCommands(program);
  addLogCommands(program);
  addFolderCommands(program);
  addConfigCommands(program);
  addGroupCommands(program);
  addSecretCommands(program);
  addDoctorCommand(program);
}
