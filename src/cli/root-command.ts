import { Command } from 'commander';
import { version } from '../base/node/version.ts';
import { parseHostName } from './command.ts';

/** `conclave` with its global options, and no commands yet. */
export function rootCommand(): Command {
  return new Command('conclave')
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
}
