import { existsSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { ConclaveError, describePlace } from '../../base/errors.ts';
import { formatBytes, plural } from '../../base/format.ts';
import { writeAtomically } from '../../base/node/files.ts';
import { didYouMean } from '../../base/suggest.ts';
import { check } from '../../dna/check/index.ts';
import { type Finding, reported } from '../../dna/check/report.ts';
import type { Files, Genome } from '../../dna/genome.ts';
import { llmAgentsOf } from '../../dna/llm-genes/find.ts';
import { isMergedFolder, strandFolder } from '../../dna/manifest.ts';
import {
  chosenInheritance,
  type Donor,
  findInheritance,
  grantSecrets,
  type Inheritance,
  leftOutOf,
  writeVariables,
} from '../../dna/merge/inheritance.ts';
import { type Merge, mergeWith } from '../../dna/merge/merge.ts';
import { agentNameOf, readSource } from '../../dna/read/source.ts';
import { withoutSecrets } from '../../dna/secrets.ts';
import { writeDocument } from '../../dna/write/document.ts';
import { writeFolder } from '../../dna/write/folder.ts';
import { mergedFolder } from '../../dna/write/merged-folder.ts';
import { copyRunPermissions, loneStrand, resultFolder } from '../../dna/write/result-folder.ts';
import { agentFolderPrefix } from '../../model/agents/agent.ts';
import type { LeftOut } from '../../model/dna/views.ts';
import { readAgentConfig } from '../../workspace/agents/config.ts';
import { isFolder, projectRoot } from '../../workspace/agents/folders.ts';
import { markUntrusted, untrustedOrigin } from '../../workspace/agents/trust.ts';
import { openConfig } from '../../workspace/config.ts';
import { modelAccess } from '../../workspace/model-access.ts';
import type { Grants } from '../../workspace/secrets/grants.ts';
import { openSecrets } from '../../workspace/secrets/secrets.ts';
import { openLimits } from '../../workspace/settings.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { untilInterrupted } from '../command.ts';
import { print } from '../output.ts';

export interface DnaFlags {
  output: string;
  name?: string;
  fuse?: boolean;
  hearing?: boolean;
  strict?: boolean;
  carryEnv?: boolean;
  grant?: string[];
  json?: boolean;
}

export function read(paths: string[], workspace: Workspace): Genome[] {
  const limits = openLimits(workspace).get();
  const { mask } = openSecrets(workspace);
  return paths.map((path) => withoutSecrets(readSource(path, { limits }), mask));
}

export function exportDna(folder: string, flags: DnaFlags, workspace: Workspace): void {
  const result = mergeWith(read([folder], workspace), {});
  // An earlier export into the agent's own folder must not end up inside this one.
  const own = relative(folder, flags.output).split(sep).join('/');
  const strands = result.genome.strands.map((strand) => {
    const without = <Content>(files: ReadonlyMap<string, Content>) =>
      new Map([...files].filter(([path]) => path !== own));
    return { ...strand, files: without(strand.files), ancestor: without(strand.ancestor) };
  });
  if (strands.some(({ entry, files }) => !files.has(entry))) {
    throw new ConclaveError('bad_output', "This is the agent's own source.", {
      where: { file: flags.output },
      hint: 'Name another file.',
    });
  }
  const text = writeDocument({ ...result.genome, strands }, openLimits(workspace).get().dnaBytes);
  writeAtomically(flags.output, text);

  const summary = { file: flags.output, bytes: Buffer.byteLength(text), ...summarise(result) };
  const findings = findingsIn(result, [folder], workspace).filter(
    ({ kind, severity }) => severity === 'error' || kind === 'secret_in_source',
  );
  print(flags, { ...summary, findings }, () =>
    [
      `Wrote ${flags.output} (${formatBytes(summary.bytes)}): ${describeContents(summary)}.`,
      ...describeLeftOut(summary.leftOut),
      ...findings.map(describeFinding),
    ].join('\n'),
  );
}

export function checkDna(paths: string[], flags: DnaFlags, workspace: Workspace): void {
  const result = mergeWith(read(paths, workspace), flags);
  const findings = findingsIn(result, paths, workspace);
  const errors = findings.filter(({ severity }) => severity === 'error').length;
  const tally =
    findings.length > 0
      ? `${plural(errors, 'error')} and ${plural(findings.length - errors, 'warning')}`
      : 'No faults found';
  const summary = summarise(result);
  print(flags, { ...summary, findings }, () =>
    [
      ...findings.map(describeFinding),
      ...describeLeftOut(summary.leftOut),
      `${tally} in ${describeContents(summary)}.`,
    ].join('\n'),
  );
  if (errors > 0 || (flags.strict && findings.length > 0)) process.exitCode = 1;
}

export function mergeDna(paths: string[], flags: DnaFlags, workspace: Workspace): void {
  const result = mergeWith(read(paths, workspace), {
    ...flags,
    name: flags.name ?? agentNameOf(flags.output),
  });
  // A project has no runtime of ours around it, so its copy must be a project too.
  const files = loneStrand(result.genome)?.start ? resultFolder(result.genome) : mergedFolder(result.genome);
  const saved = saveResult(result, paths, flags, workspace, { files });
  const { folder } = saved;
  const isUnlisted = dirname(folder) === workspace.agents && !basename(folder).startsWith(agentFolderPrefix);
  const how = result.strands.length < 2 ? '' : flags.fuse ? ', fused' : ', side by side';
  print(flags, saved, () =>
    [
      ...saved.findings.map(describeFinding),
      ...describeLeftOut(saved.leftOut),
      `Wrote ${flags.output}: ${describeContents(saved)}${how}. Run it with: conclave run ${flags.output}`,
      ...(isUnlisted ? [`The app lists only folders whose names start with ${agentFolderPrefix}.`] : []),
    ].join('\n'),
  );
}

/**
 * Writes a new agent, with the variables and secrets that the flags pass on. `root` is the code of its one parent. A
 * caller that gives `outside`, the origins that await trust, may leave the path of a source empty.
 */
export function saveResult(
  merged: Merge,
  paths: string[],
  flags: DnaFlags,
  workspace: Workspace,
  { files, root, outside = outsideOrigins(paths) }: { files: Files; root?: string; outside?: string },
) {
  const folder = resolve(flags.output);
  const parent = paths.find((path) => path && folder.startsWith(resolve(path) + sep));
  if (parent) {
    throw new ConclaveError(
      'bad_output',
      `This is inside ${parent}, and a merge leaves its parents as they are.`,
      {
        where: { file: flags.output },
        hint: 'Name a folder beside it.',
      },
    );
  }
  const { inheritance, grants } = inheritanceOf(merged, paths, workspace);
  const result = {
    ...merged,
    plan: { ...merged.plan, inherit: inheritanceChoices(inheritance, flags, workspace) },
  };
  const inherited = chosenInheritance(inheritance, result.plan);
  // With a listener, a signal waits for the write to end instead of leaving half a folder behind.
  void untilInterrupted();
  writeFolder(folder, files, (draft) => {
    writeVariables(draft, inherited);
    if (root) copyRunPermissions(root, draft, files);
    if (outside) markUntrusted(draft, outside);
  });
  if (isWorkspaceAgent(folder, workspace)) grantSecrets(grants, agentNameOf(folder), inherited);

  const placed = (file: string) =>
    join(flags.output, isMergedFolder(folder) ? file : file.split('/').slice(2).join('/'));
  const findings = reported(check(result, inheritance, accessIn(workspace))).map((finding) => ({
    ...finding,
    fixes:
      finding.kind === 'missing_variable' && finding.fixes.length > 0
        ? ['Add --carry-env for variables, or --grant NAME for a secret']
        : finding.fixes,
    where: finding.where && { ...finding.where, file: placed(finding.where.file) },
  }));
  return { folder, ...summarise(result), leftOut: leftOutOf(result, inheritance), findings };
}

/** Names the sources whose code the user has not trusted. It is empty when there are none. */
export function outsideOrigins(paths: string[]): string {
  const origins = paths.flatMap((path) =>
    statSync(path).isDirectory() ? (untrustedOrigin(path) ?? []) : basename(path),
  );
  return [...new Set(origins)].join(', ');
}

function inheritanceOf({ strands }: Merge, paths: string[], workspace: Workspace) {
  const { secrets, grants } = openConfig(workspace);
  const heirs = strands.map(({ name, source, nameInSource }) => ({
    name,
    donors: donorAt(paths[source] ?? '', nameInSource, grants, workspace),
  }));
  return { inheritance: findInheritance(heirs, secrets.mask), grants };
}

const accessIn = (workspace: Workspace) => modelAccess(workspace, openConfig(workspace).providers.list());

const isWorkspaceAgent = (folder: string, { agents }: Workspace) =>
  dirname(resolve(folder)) === agents && basename(resolve(folder)).startsWith(agentFolderPrefix);

/** The agent at `path`, as the holder of a strand's variables and secrets. A DNA file holds none. */
function donorAt(path: string, strand: string, grants: Grants, workspace: Workspace): Donor[] {
  if (!isFolder(path)) return [];
  const agent = agentNameOf(path);
  const granted = isWorkspaceAgent(path, workspace)
    ? grants.list().filter(({ agents }) => agents.includes(agent))
    : [];
  return [{ agent, folder: path, strand, secrets: granted.map(({ name }) => name) }];
}

/** What the flags pass on to the new agent, as a plan's choices. */
function inheritanceChoices(
  inheritance: Inheritance[],
  { carryEnv, grant = [], output }: DnaFlags,
  workspace: Workspace,
): Record<string, boolean> {
  const held = inheritance.flatMap((item) => (item.kind === 'secret' ? item.name : []));
  const unknown = grant.find((name) => !held.includes(name));
  if (unknown !== undefined) {
    throw new ConclaveError('unknown_secret', `No parent is granted a secret named "${unknown}".`, {
      hint: didYouMean(unknown, held) ?? 'Merge without it, then use `conclave secrets grant`.',
    });
  }
  if (grant.length > 0 && !isWorkspaceAgent(output, workspace)) {
    throw new ConclaveError('bad_output', "Secrets are granted only to the workspace's own agents.", {
      where: { file: output },
      hint: `Name a folder such as ${join(workspace.agents, `${agentFolderPrefix}Name`)}.`,
    });
  }
  const chosen = inheritance.filter((item) =>
    item.kind === 'secret' ? grant.includes(item.name) : carryEnv,
  );
  return Object.fromEntries(chosen.map(({ id }) => [id, true]));
}

function summarise({ strands, genome }: Merge) {
  const genes = strands.flatMap(({ analysis }) => [
    ...analysis.genes,
    ...llmAgentsOf(analysis.source).flatMap((agent) => agent.genes),
  ]).length;
  return { strands: strands.map(({ name }) => name), genes, leftOut: genome.leftOut };
}

const describeContents = ({ strands, genes }: ReturnType<typeof summarise>) =>
  `${plural(strands.length, 'strand')} with ${plural(genes, 'gene')}`;

export const describeLeftOut = (leftOut: LeftOut[]) =>
  leftOut.map(({ strand, path, reason }) => `Left out of ${strand}: ${path}. ${reason}`);

/** Points each finding at the file that the user has, not at the one that a merge would write. */
export function findingsIn(result: Merge, paths: string[], workspace: Workspace): Finding[] {
  const access = accessIn(workspace);
  // The sources stay where they are, and so keep their own variables and secrets.
  const own = inheritanceOf(result, paths, workspace).inheritance.flatMap((item) =>
    item.kind === 'secret' ? item.name : item.names,
  );
  return reported(check(result, [], { ...access, variables: [...access.variables, ...own] })).map(
    (finding) => {
      const { where } = finding;
      const strand = result.strands.find(({ name }) => where?.file.startsWith(`${strandFolder(name)}/`));
      const path = strand && paths[strand.source];
      if (!where || !strand || !path) return finding;
      const file = where.file.slice(strandFolder(strand.name).length + 1);
      const root = statSync(path).isDirectory() && readAgentConfig(path).project ? projectRoot(path) : path;
      const onDisk = join(root, isMergedFolder(root) ? where.file : file);
      return {
        ...finding,
        where: { ...where, file: existsSync(onDisk) ? onDisk : `${path} (${strand.name}/${file})` },
      };
    },
  );
}

export function describeFinding({ severity, title, consequence, where, fixes }: Finding): string {
  return [
    `${severity}: ${title}`,
    ...(where ? [`  at ${describePlace(where)}`] : []),
    `  ${consequence}`,
    ...(fixes.length > 0 ? [`  Fixes: ${fixes.join(' | ')}`] : []),
    '',
  ].join('\n');
}
