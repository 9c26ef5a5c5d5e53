import { Command } from 'commander';
import { version } from '../base/node/version.ts';
import { addAgentsCommands } from './agents/commands.ts';
import { addAppCommands } from './app/commands.ts';
import { addClusterCommands } from './cluster/commands.ts';
import { parseHostName } from './command.ts';
import { addDebuggerCommands } from './debugger/commands.ts';
import { addFlowCommand } from './debugger/flow.ts';
import { addDnaCommands } from './dna/commands.ts';
import { addEngineCommands } from './engine/commands.ts';
import { addLoomCommands } from './loom/commands.ts';
import { addTrafficCommands } from './messages/commands.ts';
import { addRunCommands } from './run/commands.ts';

export const program = new Command('conclave')
  .description('Launch agents, watch them talk, fork their threads and merge their DNA.')
  .version(version)
  .option(
    '--workspace <dir>',
    'the folder that holds agents/; else the current one if it has agents/, the workspace around it, or ~/Conclave',
  )
  .option(
    '--on <host>',
    'drive another host of the cluster; a command that works only here refuses it',
    parseHostName,
  )
  .configureHelp({ showGlobalOptions: true });

addAppCommands(program);
addAgentsCommands(program);
addRunCommands(program);
addTrafficCommands(program);
addDebuggerCommands(program);
addFlowCommand(program);
addDnaCommands(program);
addEngineCommands(program);
addLoomCommands(program);
addClusterCommands(program);
