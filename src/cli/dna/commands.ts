import type { Command } from 'commander';
import { pathOrAgent, repeated, workspaceOf } from '../command.ts';
import { addTrialCommand } from '../trial/commands.ts';
import type { DnaFlags } from './actions.ts';
import type { EditFlags } from './genes.ts';

const load = () => import('./actions.ts');
const loadGenes = () => import('./genes.ts');

const pathIn = (command: Command) => (given: string) => pathOrAgent(given, workspaceOf(command));

export function addDnaCommands(program: Command): void {
  const dna = program.command('dna').description("export, check and merge agents' DNA, without running it");

  dna
    .command('export')
    .description("write an agent's DNA, with its files, and list what was left out")
    .argument('<folder>', "an agent's folder, or its name in the workspace")
    .requiredOption('-o, --output <file>', 'the DNA file to write')
    .option('--json', 'print JSON')
    .action(async (folder: string, flags: DnaFlags, command: Command) =>
      (await load()).exportDna(pathIn(command)(folder), flags, workspaceOf(command)),
    );

  dna
    .command('check')
    .description('list what would go wrong in the sources, or in their merge; errors exit non-zero')
    .argument('<source...>', "agents' folders or names, or DNA files")
    .option('--fuse', 'check them as one flow with one state')
    .option('--strict', 'exit non-zero on warnings too')
    .option('--json', 'print JSON')
    .action(async (sources: string[], flags: DnaFlags, command: Command) =>
      (await load()).checkDna(sources.map(pathIn(command)), flags, workspaceOf(command)),
    );

  dna
    .command('merge')
    .description('write a new agent that runs the sources side by side')
    .argument('<source...>', "agents' folders or names, or DNA files")
    .requiredOption('-o, --output <folder>', 'the folder to make')
    .option('--fuse', 'make one flow with one state; the last source wins each clash')
    .option('--no-hearing', 'keep the strands from hearing each other')
    .option('--name <name>', "the agent's name; the folder's by default")
    .option('--carry-env', "give each strand a copy of its parent's .env, which git ignores")
    .option('--grant <secret>', "grant the new agent this secret of a parent's; repeat it for more", repeated)
    .option('--json', 'print JSON')
    .action(async (sources: string[], flags: DnaFlags, command: Command) =>
      (await load()).mergeDna(sources.map(pathIn(command)), flags, workspaceOf(command)),
    );

  dna
    .command('genes')
    .description("list an agent's prompts, models, tools, wards and handlers, each with its id")
    .argument('<source...>', "agents' folders or names, or DNA files")
    .option('--unset', 'also list the settings that the source leaves out, which --set can add')
    .option('--json', 'print JSON')
    .action(async (sources: string[], flags: { json?: boolean; unset?: boolean }, command: Command) =>
      (await loadGenes()).printGenes(sources.map(pathIn(command)), flags, workspaceOf(command)),
    );

  dna
    .command('edit')
    .description("change genes in an agent's own source; each choice may be repeated")
    .argument('<source...>', 'the agent, and those that give it tools or paragraphs')
    .option('--set <id=value>', "set a prompt, model, setting or ward, or a tool's description", repeated)
    .option('--drop <id>', 'leave out a tool, hand-off, setting, ward or handler', repeated)
    .option('--graft <tool_id=prompt_id>', 'give a tool to the agent that has that prompt', repeated)
    .option(
      '--merge-prompt <prompt_id=prompt_id>',
      "add the first prompt's paragraphs to the second",
      repeated,
    )
    .option('-o, --output <folder>', 'the new agent to make')
    .option('--in-place', 'change the agent itself instead, and print the diff')
    .option('--dry-run', 'print that diff, and write nothing')
    .option('--carry-env', "give the new agent a copy of its parent's .env, which git ignores")
    .option('--grant <secret>', "grant the new agent this secret of its parent's", repeated)
    .option('--json', 'print JSON')
    .action(async (sources: string[], flags: EditFlags, command: Command) =>
      (await loadGenes()).editDna(sources.map(pathIn(command)), flags, workspaceOf(command)),
    );

  addTrialCommand(dna);
}
