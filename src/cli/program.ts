import { Command } from 'commander';
import { version } from '../system/version.ts';
import { addAgentsCommands } from './commands/agents.ts';
import { addAppCommands } from './commands/app.ts';
import { addDebuggerCommands } from './commands/debugger.ts';
import { addDnaCommands } from './commands/dna.ts';
import { addEngineCommands } from './commands/engine.ts';
import { addLoomCommands } from './commands/loom.ts';
import { addRunCommands } from './commands/run.ts';
import { addTrafficCommands } from './commands/traffic.ts';

export const program = new Command('conclave')
  .description('Launch agents, watch them talk, fork their threads and merge their DNA.')
  .version(version)
  .option('--workspace <dir>', 'the folder that holds agents/')
  .configureHelp({ showGlobalOptions: true });

addAppCommands(program);
addAgentsCommands(program);
addRunCommands(program);
addTrafficCommands(program);
addDebuggerCommands(program);
addDnaCommands(program);
addEngineCommands(program);
addLoomCommands(program);
