import { Command } from 'commander';
import { version } from '../base/node/version.ts';
import { parseHostName } from './command.ts';
import { addAgentsCommands } from './commands/agents.ts';
import { addAppCommands } from './commands/app.ts';
import { addClusterCommands } from './commands/cluster.ts';
import { addDebuggerCommands } from './commands/debugger.ts';
import { addDnaCommands } from './commands/dna.ts';
import { addEngineCommands } from './commands/engine.ts';
import { addFlowCommand } from './commands/flow.ts';
import { addLoomCommands } from './commands/loom.ts';
import { addRunCommands } from './commands/run.ts';
import { addTrafficCommands } from './commands/traffic.ts';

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
