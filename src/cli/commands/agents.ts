import type { Command } from 'commander';
import { addConfigCommands } from './agents/config.ts';
import { addDoctorCommand } from './agents/doctor.ts';
import { addFolderCommands } from './agents/folders.ts';
import { addGroupCommands } from './agents/groups.ts';
import { addLogCommands } from './agents/logs.ts';
import { addRunningCommands } from './agents/running.ts';
import { addSecretCommands } from './agents/secrets.ts';

export function addAgentsCommands(program: Command): void {
  addRunningCommands(program);
  addLogCommands(program);
  addFolderCommands(program);
  addConfigCommands(program);
  addGroupCommands(program);
  addSecretCommands(program);
  addDoctorCommand(program);
}
