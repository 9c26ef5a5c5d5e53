import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { ConclaveError } from '../../base/errors.ts';
import { plural } from '../../base/format.ts';
import { didYouMean } from '../../base/suggest.ts';
import { check } from '../../dna/check/index.ts';
import type { Genome } from '../../dna/genome.ts';
import { type ListedGene, listGenes } from '../../dna/merge/gene-list.ts';
import { type Merge, merge, mergeWith, requireStrands } from '../../dna/merge/merge.ts';
import { agentNameOf } from '../../dna/read/source.ts';
import { withoutSecrets } from '../../dna/secrets.ts';
import { changesInPlace, patchOf, writeInPlace } from '../../dna/write/in-place.ts';
import { resultFolder } from '../../dna/write/result-folder.ts';
import { applyPlanChange } from '../../model/dna/changes.ts';
import { newPlan, type PlanChange } from '../../model/dna/plan.ts';
import { projectRoot } from '../../workspace/agents/folders.ts';
import { openSecrets } from '../../workspace/secrets/secrets.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { print, table } from '../output.ts';
import {
  type DnaFlags,
  describeFinding,
  describeLeftOut,
  findingsIn,
  outsideOrigins,
  read,
  saveResult,
} from './actions.ts';

export interface EditFlags extends Omit<DnaFlags, 'output'> {
  output?: string;
  set?: string[];
  drop?: string[];
  graft?: string[];
  mergePrompt?: string[];
  inPlace?: boolean;
  dryRun?: boolean;
}

const brief = ({ value, computed }: ListedGene) => {
  const line = value === null ? '(not set)' : String(value).replace(/\s+/g, ' ');
  return `${computed ? '(computed) ' : ''}${line.length > 70 ? `${line.slice(0, 69)}…` : line}`;
};

export function printGenes(
  paths: string[],
  flags: { json?: boolean; unset?: boolean },
  workspace: Workspace,
): void {
  const genes = listGenes(mergeWith(read(paths, workspace), {}), flags);
  print(flags, genes, () =>
    genes.length > 0
      ? table([['ID', 'KIND', 'VALUE'], ...genes.map((gene) => [gene.id, gene.kind, brief(gene)])])
      : 'No genes were found. The manual, in docs/llm-genes.md, lists the frameworks and the forms that are read.',
  );
}

/** The plan's choices that the flags stand for. Throws for an id that the sources do not have. */
function changesOf(
  { set = [], drop = [], graft = [], mergePrompt = [] }: EditFlags,
  genes: ListedGene[],
): PlanChange[] {
  function known(id: string, ...kinds: string[]): ListedGene {
    const gene = genes.find((each) => each.id === id);
    if (gene && (kinds.length === 0 || kinds.includes(gene.kind))) return gene;
    const fitting = genes
      .filter(({ kind }) => kinds.length === 0 || kinds.includes(kind))
      .map((each) => each.id);
    const message = gene
      ? `${id} is a ${gene.kind}, and a ${kinds[0]} is needed here.`
      : `There is no gene ${id}.`;
    const hint =
      (gene ? undefined : didYouMean(id, fitting)) ?? 'List the ids with `conclave dna genes SOURCE…`.';
    throw new ConclaveError('unknown_gene', message, { hint });
  }
  function sides(flag: string, form: string, given: string): [string, string] {
    const at = given.indexOf('=');
    if (at > 0) return [given.slice(0, at), given.slice(at + 1)];
    throw new ConclaveError('bad_argument', `"${given}" is not ${form}.`, { hint: `Write ${flag} ${form}.` });
  }
  return [
    ...set.map((each): PlanChange => {
      const [id, value] = sides('--set', 'ID=VALUE', each);
      if (known(id).kind === 'agent') known(id, 'prompt');
      return { type: known(id).agent === undefined ? 'source' : 'set', gene: id, value };
    }),
    ...mergePrompt.map((each): PlanChange => {
      const [from, into] = sides('--merge-prompt', 'PROMPT_ID=PROMPT_ID', each);
      return {
        type: 'mergePrompt',
        gene: known(into, 'prompt').id,
        value: { prompt: known(from, 'prompt').id },
      };
    }),
    ...drop.map(
      (id): PlanChange => ({
        type: 'drop',
        gene: known(id).kind === 'agent' ? known(id, 'tool').id : id,
        value: true,
      }),
    ),
    ...graft.map((each): PlanChange => {
      const [tool, onto] = sides('--graft', 'TOOL_ID=PROMPT_ID', each);
      return {
        type: 'graft',
        gene: known(tool, 'tool', 'agent').id,
        onto: known(onto, 'prompt').id,
        value: true,
      };
    }),
  ];
}

/** An edit that was refused, or that leaves an agent which cannot run, writes nothing. */
function requireSound(result: Merge, before: Merge): void {
  const old = check(before).map(({ id }) => id);
  const fault = check(result).find(
    ({ id, kind }) =>
      ['refused_edit', 'duplicate_tool', 'syntax_error', 'plain_program'].includes(kind) &&
      (kind === 'plain_program' || !old.includes(id)),
  );
  if (!fault) return;
  const hints: Record<string, string> = {
    duplicate_tool: `Add --drop ${fault.genes[0]} to replace it.`,
    plain_program: 'Name only the agent to edit, and those that give it tools or paragraphs.',
  };
  throw new ConclaveError(fault.kind, `${fault.title}. ${fault.consequence}`, {
    hint: hints[fault.kind] ?? 'Nothing was written.',
  });
}

export function editDna(paths: string[], flags: EditFlags, workspace: Workspace): void {
  const { output, inPlace, dryRun } = flags;
  if (output === undefined ? !inPlace && !dryRun : inPlace || dryRun) {
    throw new ConclaveError('bad_argument', 'An edit needs one place to go.', {
      hint: 'Give -o FOLDER for a new agent, --in-place to change the agent itself, or --dry-run to see the diff.',
    });
  }
  const sources = read(paths, workspace);
  const before = mergeWith(sources, {});
  const changes = changesOf(flags, listGenes(before, { unset: true }));
  const plan = changes.reduce(applyPlanChange, newPlan(output ? agentNameOf(output) : before.plan.name));
  const edited = merge(plan, sources);
  requireStrands(edited);
  requireSound(edited, before);
  // A value on the command line may hold a stored secret.
  const result = { ...edited, genome: withoutSecrets(edited.genome, openSecrets(workspace).mask) };

  const source = result.strands[0]?.source ?? 0;
  const path = paths[source] ?? '';
  const root = statSync(path).isDirectory() ? projectRoot(path) : undefined;
  const changed = changedGenes(before, result);
  if (output === undefined) {
    saveInPlace({ paths, root, parent: sources[source], result, changed }, flags, workspace);
    return;
  }

  const saved = saveResult(result, paths, { ...flags, output }, workspace, {
    files: resultFolder(result.genome, root),
    root,
  });
  print(flags, { ...saved, changed }, () =>
    [
      ...saved.findings.map(describeFinding),
      ...describeLeftOut(saved.leftOut),
      ...changed.map((id) => `Changed ${id}`),
      `Wrote ${output}. Run it with: conclave run ${output}`,
    ].join('\n'),
  );
}

/** The genes that differ now. They may be more than were named, since agents can share a value. */
function changedGenes(before: Merge, after: Merge): string[] {
  const values = (result: Merge) => new Map(listGenes(result, {}).map(({ id, value }) => [id, value]));
  const [old, now] = [values(before), values(after)];
  const isInResult = (id: string) => after.strands.some(({ name }) => id.startsWith(`${name}/`));
  return [...new Set([...old.keys(), ...now.keys()])].filter(
    (id) => isInResult(id) && old.get(id) !== now.get(id),
  );
}

interface InPlace {
  paths: string[];
  root: string | undefined;
  parent: Genome | undefined;
  result: Merge;
  changed: string[];
}

function saveInPlace(
  { paths, root, parent, result, changed }: InPlace,
  flags: EditFlags,
  workspace: Workspace,
): void {
  if (!root || !parent) {
    throw new ConclaveError('cannot_save_in_place', 'A DNA file has no source to change.', {
      hint: 'Give -o FOLDER to write a new agent.',
    });
  }
  const files = changesInPlace(root, parent, result.genome);
  const findings = findingsIn(result, paths, workspace);
  if (!flags.dryRun) {
    const own = paths[result.strands[0]?.source ?? 0] ?? root;
    writeInPlace(own, files, outsideOrigins(paths.filter((path) => path !== own)));
  }
  const { mask } = openSecrets(workspace);
  const diff = mask(files.map(patchOf).join(''));
  const verb = flags.dryRun ? 'Would change' : 'Changed';
  print(flags, { folder: resolve(root), files: files.map(({ path }) => path), diff, changed, findings }, () =>
    [diff, ...findings.map(describeFinding), `${verb} ${plural(files.length, 'file')} in ${root}.`]
      .filter(Boolean)
      .join('\n'),
  );
}
