import { basename, resolve, sep } from 'node:path';
import { ConclaveError, describeError } from '../../base/errors.ts';
import { formatDate } from '../../base/format.ts';
import { describeIssues } from '../../base/validate.ts';
import { mergeWith } from '../../dna/merge/merge.ts';
import { agentNameOf } from '../../dna/read/source.ts';
import { isTaken } from '../../dna/write/folder.ts';
import { resultFolder } from '../../dna/write/result-folder.ts';
import { Evolution, listEvolutions } from '../../evaluation/evolve/evolution.ts';
import type { Parent } from '../../evaluation/evolve/family.ts';
import { Journal, unknownEvolution } from '../../evaluation/evolve/journal.ts';
import { PreparedEvolution } from '../../evaluation/evolve/prepare.ts';
import {
  type EvolutionEstimate,
  type EvolutionReport,
  EvolutionRequest,
} from '../../model/evolve/evolution.ts';
import {
  describeEffect,
  describeOption,
  describeRuns,
  describeSpent,
  EFFECTS_CAVEAT,
  formatCostChange,
  memberStatusWords,
  statusWords,
} from '../../model/evolve/wording.ts';
import { formatDollars } from '../../model/loom/figures.ts';
import { isFolder, projectRoot } from '../../workspace/agents/folders.ts';
import { openConfig } from '../../workspace/config.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { untilInterrupted } from '../command.ts';
import { type DnaFlags, describeFinding, outsideOrigins, read, saveResult } from '../dna/actions.ts';
import { type JsonOption, print, progress, table } from '../output.ts';

interface WriteFlags extends Pick<DnaFlags, 'carryEnv' | 'grant' | 'json'> {
  output?: string;
  child?: number;
}

interface EvolveFlags extends WriteFlags {
  parents: string[];
  budget?: number;
  dollars?: number;
  seed: number;
  try?: string[];
  keep?: string[];
  vary?: string[];
  fuse?: boolean;
  propose?: string | true;
  provider?: string;
  dryRun?: boolean;
}

function requestOf(evaluation: string, flags: EvolveFlags): EvolutionRequest {
  const { budget: cases, dollars, seed, keep = [], vary = [], propose, provider } = flags;
  if (cases === undefined && dollars === undefined)
    throw new ConclaveError('bad_option', 'An evolution needs a budget.', {
      hint: 'Give --budget CASES, --dollars AMOUNT, or both.',
    });
  if (provider && !propose)
    throw new ConclaveError('bad_option', '--provider is for the model that proposes.', {
      hint: 'Add --propose.',
    });
  const alternatives = (flags.try ?? []).map((given) => {
    const at = given.indexOf('=');
    if (at > 0) return { gene: given.slice(0, at), value: given.slice(at + 1) };
    throw new ConclaveError('bad_option', `"${given}" is not ID=VALUE.`, { hint: 'Write --try ID=VALUE.' });
  });
  const request = EvolutionRequest.safeParse({
    evaluation,
    budget: { cases, dollars },
    seed,
    vary: Object.fromEntries([...vary.map((id) => [id, true]), ...keep.map((id) => [id, false])]),
    alternatives,
    proposer: propose && { provider, model: propose === true ? undefined : propose },
  });
  if (request.error) throw new ConclaveError('bad_option', describeIssues(request.error.issues));
  return request.data;
}

export async function evolve(evaluation: string, flags: EvolveFlags, workspace: Workspace): Promise<void> {
  const request = requestOf(evaluation, flags);
  const config = openConfig(workspace);
  const genomes = read(flags.parents, workspace);
  const parents = genomes.map((genome, at): Parent => {
    const path = resolve(flags.parents[at] ?? '');
    const untrusted = outsideOrigins([path]) || undefined;
    return isFolder(path)
      ? { kind: 'agent', name: agentNameOf(path), folder: path, genome, untrusted }
      : { kind: 'file', name: basename(path), genome, untrusted };
  });
  const { plan } = mergeWith(genomes, { name: 'Child', fuse: flags.fuse });
  const prepared = new PreparedEvolution(
    config,
    parents,
    { ...plan, sources: parents.map((_, at) => String(at)) },
    request,
  );
  const estimate = prepared.estimate();
  if (flags.dryRun) {
    print(flags, estimate, describeEstimate);
    if (estimate.fault) process.exitCode = 1;
    return;
  }
  if (estimate.fault) throw ConclaveError.from(estimate.fault);
  requireRoom(flags, parents);
  for (const sentence of [estimate.effects, ...estimate.sentences]) progress(sentence);
  await runToEnd(new Evolution(config, prepared.create()), flags, workspace);
}

export async function resume(id: number, flags: WriteFlags, workspace: Workspace): Promise<void> {
  const evolution = open(id, workspace);
  requireRoom(flags, evolution.family().parents);
  await runToEnd(evolution, flags, workspace);
}

export function show(id: number, flags: WriteFlags, workspace: Workspace): void {
  conclude(open(id, workspace), flags, workspace);
}

export function list(flags: JsonOption, workspace: Workspace): void {
  const summaries = listEvolutions(workspace, (id) => open(id, workspace));
  const rows = summaries.map((each) =>
    each.status === 'unreadable'
      ? [String(each.id), '', '', 'Cannot be read', '', '']
      : [
          String(each.id),
          each.evaluation,
          each.parents.join(', '),
          statusWords[each.status],
          describeSpent(each),
          formatDate(each.startedAt),
        ],
  );
  const faults = summaries.flatMap((each) => (each.status === 'unreadable' ? describeError(each.error) : []));
  print(flags, summaries, () =>
    rows.length > 0
      ? [table([['ID', 'EVALUATION', 'PARENTS', 'STATUS', 'SPENT', 'STARTED'], ...rows]), ...faults].join(
          '\n\n',
        )
      : 'There are none. `conclave evolve` starts one.',
  );
}

export function remove(id: number, flags: JsonOption, workspace: Workspace): void {
  if (!Journal.ids(workspace).includes(id)) throw unknownEvolution(id);
  new Journal(workspace, id).remove();
  print(flags, { id }, () => `Removed evolution ${id}.`);
}

const open = (id: number, workspace: Workspace) =>
  new Evolution(openConfig(workspace), new Journal(workspace, id));

/** A folder that cannot be written is better found before the budget is spent. */
function requireRoom({ output }: WriteFlags, parents: Parent[]): void {
  if (output === undefined) return;

  const around = parents.find(({ folder }) => folder && resolve(output).startsWith(folder + sep));
  if (!isTaken(output) && !around) return;
  throw new ConclaveError(
    'bad_output',
    around ? `This is inside ${around.name}, a parent.` : 'This already exists.',
    {
      where: { file: output },
      hint: 'Name a new folder beside the parents.',
    },
  );
}

async function runToEnd(evolution: Evolution, flags: WriteFlags, workspace: Workspace): Promise<void> {
  const interrupt = new AbortController();
  void untilInterrupted().then(() => interrupt.abort());
  evolution.events.add((event) => {
    if (event.type !== 'began') return;
    const report = evolution.report();
    const name = report.members[event.member]?.name;
    const isMeasuring = report.members.some(({ status }) => status === 'winner');
    progress(
      `${isMeasuring ? `Measuring ${name} on the held-out cases` : `Trying ${name}`} (${describeSpent(report)})`,
    );
  });
  const again = `conclave evolutions resume ${evolution.id}${flags.output ? ` -o ${flags.output}` : ''}`;
  if (evolution.summary().status !== 'running')
    progress(`This is evolution ${evolution.id}. If it is interrupted, go on with: ${again}`);
  await evolution.run({ signal: interrupt.signal });
  if (evolution.summary().status !== 'done')
    throw new ConclaveError('interrupted', 'It was interrupted, and all that it has learned is kept.', {
      hint: `Go on with \`${again}\`.`,
    });
  conclude(evolution, flags, workspace);
  if (evolution.summary().outcome?.winner === null) process.exitCode = 1;
}

/** Prints the report, and writes a child if a folder is named for one. */
function conclude(evolution: Evolution, flags: WriteFlags, workspace: Workspace): void {
  const report = evolution.report();
  const { output, child } = flags;
  const id = child === undefined ? report.outcome?.winner : report.parents.length + child - 1;
  if (output !== undefined && id === undefined)
    throw new ConclaveError('unfinished', `Evolution ${report.id} has not chosen its best child yet.`, {
      hint: 'Resume it, or name one with --child.',
    });
  const saved =
    output === undefined || id == null
      ? undefined
      : writeChild(evolution, id, { ...flags, output }, workspace);
  print(flags, { ...report, folder: saved?.folder, findings: saved?.findings }, () =>
    [
      describeReport(report),
      ...(saved
        ? [...saved.findings.map(describeFinding), `Wrote ${report.members[id ?? 0]?.name} to ${output}.`]
        : []),
    ].join('\n\n'),
  );
}

function writeChild(evolution: Evolution, id: number, flags: DnaFlags, workspace: Workspace) {
  const family = evolution.family();
  const result = family.merge({ ...evolution.planOf(id), name: agentNameOf(flags.output) });
  const folder = family.parents[result.strands[0]?.source ?? 0]?.folder;
  const root = folder && projectRoot(folder);
  const outside = [...new Set(family.parents.flatMap(({ untrusted }) => untrusted ?? []))].join(', ');
  const paths = family.parents.map((parent) => parent.folder ?? '');
  return saveResult(result, paths, flags, workspace, {
    files: resultFolder(result.genome, root),
    root,
    outside,
  });
}

function describeEstimate({ effects, sentences, genes, fault }: EvolutionEstimate): string {
  const rows = genes.map(({ id, label, varies, options }) => [
    id,
    varies ? 'yes' : 'no',
    `${label}: ${options.join(' | ')}`,
  ]);
  return [
    effects,
    ...sentences,
    ...(fault ? [describeError(fault)] : []),
    '',
    table([['ID', 'VARIES', 'OPTIONS'], ...rows]),
  ].join('\n');
}

function describeReport(report: EvolutionReport): string {
  const { members, effects, rejections, outcome, error } = report;
  const family = members.map((member) => [
    member.name,
    member.from.map((id) => members[id]?.name).join(' + '),
    describeRuns(member),
    member.cost === null ? 'unknown' : formatDollars(member.cost),
    member.isParent ? 'Parent' : memberStatusWords[member.status],
  ]);
  const seen = effects.map((each) => [
    `${each.gene}: ${describeOption(each)}`,
    describeEffect(each),
    formatCostChange(each.cost),
    String(each.cases),
  ]);
  const winner = members.find(({ status }) => status === 'winner');
  return [
    table([['NAME', 'FROM', 'SCORED', 'COST A CASE', 'STATUS'], ...family]),
    seen.length > 0 && `${table([['GENE', 'POINTS', 'COST A CASE', 'CASES'], ...seen])}\n${EFFECTS_CAVEAT}`,
    rejections.length > 0 &&
      ['The checks rejected some children, which were never run:', ...rejections].join('\n  '),
    winner &&
      [
        `${winner.name} is ${winner.base}${winner.changes.length > 0 ? ', with:' : '.'}`,
        ...winner.changes,
      ].join('\n  '),
    report.notes.join('\n'),
    `${statusWords[report.status]}, after ${describeSpent(report)}.`,
    error ? describeError(error) : outcome?.text,
  ]
    .filter(Boolean)
    .join('\n\n');
}
