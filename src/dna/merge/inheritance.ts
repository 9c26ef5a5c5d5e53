// DNA never holds an agent's variables or secrets. A merged agent gets them from its parents when it is saved,
// and only those that the user has chosen.

import { statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseDotenv } from '../../base/dotenv.ts';
import { ConclaveError, describeError } from '../../base/errors.ts';
import { readText } from '../../base/node/files.ts';
import type { MergePlan } from '../../model/dna/plan.ts';
import type { LeftOut } from '../../model/dna/views.ts';
import { readAgentConfig } from '../../workspace/agents/config.ts';
import { projectRoot } from '../../workspace/agents/folders.ts';
import type { Grants } from '../../workspace/secrets/grants.ts';
import { isMergedFolder, strandFolder } from '../manifest.ts';
import { isSecretVariable, secretVariableReason } from '../secrets.ts';
import type { Merge } from './merge.ts';

/** An agent whose variables and secrets a strand ran with. */
export interface Donor {
  agent: string;
  folder: string;
  /** What the strand is called in that agent. */
  strand: string;
  /** The names of the secrets that are granted to it. */
  secrets: string[];
}

export interface InheritedVariables {
  kind: 'variables';
  id: string;
  agent: string;
  /** The strand of the result that would get them. */
  strand: string;
  names: string[];
  /** In the form of a `.env`. It must never be shown, or stored anywhere but in one. */
  text: string;
  /** Why they could not be read. There is then nothing to carry. */
  fault?: string;
}

export interface InheritedSecret {
  kind: 'secret';
  id: string;
  name: string;
  agents: string[];
  strands: string[];
}

export type Inheritance = InheritedVariables | InheritedSecret;

/** All that the strands could inherit. A later donor of a strand is only asked for what the earlier ones lack. */
export function findInheritance(
  strands: { name: string; donors: Donor[] }[],
  mask: (text: string) => string,
): Inheritance[] {
  const variables = strands.flatMap(({ name: strand, donors }) => {
    const given = new Set<string>();
    return donors.flatMap((donor): InheritedVariables[] => {
      const { agent } = donor;
      const found = readVariables(donor, mask);
      const names = found.names.filter((name) => !given.has(name));
      for (const name of names) given.add(name);
      if (names.length === 0 && !found.fault) return [];
      return [{ kind: 'variables', id: `variables:${strand}:${agent}`, agent, strand, ...found, names }];
    });
  });
  const grants = strands.flatMap(({ name: strand, donors }) =>
    donors.flatMap(({ agent, secrets }) => secrets.map((name) => ({ name, agent, strand }))),
  );
  const secrets = [...Map.groupBy(grants, ({ name }) => name)].map(
    ([name, holders]): InheritedSecret => ({
      kind: 'secret',
      id: `secret:${name}`,
      name,
      agents: [...new Set(holders.map(({ agent }) => agent))],
      strands: [...new Set(holders.map(({ strand }) => strand))],
    }),
  );
  return [...variables, ...secrets];
}

/** A parent may have been broken since the merge was opened, and that must not keep the merge from opening. */
function readVariables(
  donor: Donor,
  mask: (text: string) => string,
): Pick<InheritedVariables, 'names' | 'text' | 'fault'> {
  try {
    const files = variableFiles(donor, mask);
    const names = new Set(files.flatMap(({ file, text }) => Object.keys(parseDotenv(text, file))));
    return { names: [...names], text: files.map(({ text }) => `${text.trimEnd()}\n`).join('') };
  } catch (error) {
    if (!(error instanceof ConclaveError)) throw error;
    return { names: [], text: '', fault: describeError(error.info) };
  }
}

/** A donor's variables that DNA leaves out, in the order that they are set. */
function variableFiles(
  { folder, strand }: Donor,
  mask: (text: string) => string,
): { file: string; text: string }[] {
  const homes = isMergedFolder(folder)
    ? [folder, join(folder, strandFolder(strand))]
    : [...new Set([projectRoot(folder), resolve(folder)])];
  const dotenvs = homes
    .map((home) => join(home, '.env'))
    // Some people name a virtual environment `.env`, so the path may be a folder.
    .filter((file) => statSync(file, { throwIfNoEntry: false })?.isFile())
    .map((file) => ({ file, text: readText(file) }));
  const lines = Object.entries(readAgentConfig(folder).env ?? {})
    .filter(([name, value]) => isSecretVariable(name, value, mask))
    .map(([name, value]) => dotenvLine(name, value));
  return lines.length > 0
    ? [...dotenvs, { file: join(folder, 'agent.json'), text: lines.join('\n') }]
    : dotenvs;
}

function dotenvLine(name: string, value: string): string {
  const escaped = value.replace(/[\\"]/g, '\\$&').replaceAll('\r', '\\r');
  // A `.env` cannot escape a `$`, so one is written as the default value of a variable with no name.
  return `${name}="${escaped.replace(/\$(?=\{)/g, () => `\${:-$}`)}"`;
}

/** What the plan has chosen to pass on. */
export const chosenInheritance = (all: Inheritance[], { inherit = {} }: MergePlan): Inheritance[] =>
  all.filter((item) => inherit[item.id] && !('fault' in item));

/** The names of the variables and secrets that one strand would get. */
export const inheritedNames = (all: Inheritance[], strand: string): string[] =>
  all.flatMap((item) => (item.kind === 'secret' ? item.name : item.strand === strand ? item.names : []));

/** Gives each strand of a new agent its `.env`, which only the user can read and git ignores. */
export function writeVariables(folder: string, chosen: Inheritance[]): void {
  const variables = chosen.filter((each) => each.kind === 'variables');
  if (variables.length > 0) writeFileSync(join(folder, '.gitignore'), '.env\n');
  for (const [strand, parts] of Map.groupBy(variables, (each) => each.strand)) {
    // The last line that sets a variable wins, so the first donor's lines are written last.
    const text = parts
      .map((each) => each.text)
      .reverse()
      .join('');
    const home = isMergedFolder(folder) ? join(folder, strandFolder(strand)) : folder;
    writeFileSync(join(home, '.env'), text, { mode: 0o600 });
  }
}

/** Grants a new agent the chosen secrets, and takes away any that a deleted agent of its name was left with. */
export function grantSecrets(grants: Grants, agent: string, chosen: Inheritance[]): void {
  grants.revokeFrom(agent);
  for (const each of chosen)
    if (each.kind === 'secret') grants.update(each.name, (agents) => [...agents, agent]);
}

/** What a saved agent lacks. That is what DNA leaves out, but for the variables that the plan carries. */
export function leftOutOf({ genome, plan }: Merge, all: Inheritance[]): LeftOut[] {
  const carried = chosenInheritance(all, plan).filter((each) => each.kind === 'variables');
  return genome.leftOut.filter(
    (left) =>
      !carried.some(
        ({ strand, names }) =>
          strand === left.strand &&
          (left.path === '.env' || names.some((name) => left.reason === secretVariableReason(name))),
      ),
  );
}
