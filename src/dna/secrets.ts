import { hasKeyForm, maskKeyForms, PRIVATE_KEY_BLOCK } from '../base/key-forms.ts';
import { MASK } from '../base/mask.ts';
import type { LeftOut } from '../model/dna/views.ts';
import { importEdit } from './edit/names.ts';
import { replace, type TextEdit } from './edit/text.ts';
import {
  digest,
  type Fingerprints,
  type Genome,
  languageOf,
  type StrandDna,
  searchable,
  settingsOf,
} from './genome.ts';
import { child, lastName, type Syntax } from './parse/syntax.ts';
import { keyOf, stringValue } from './parse/values.ts';
import type { AnalysedFile, Analysis } from './read/analyse.ts';

const SECRET_NAME = /(api_?key|secret(_?key)?|token|passw(or)?d|passphrase|private_?key|access_?key)$/i;

export interface FoundSecret {
  /** It names the secret in a plan, and does not reveal its value. */
  id: string;
  /** What the code calls it, if anything. */
  name: string | undefined;
  /** It was masked when the agent was read, so the code no longer has it. */
  masked: boolean;
  file: AnalysedFile;
  node: Syntax;
}

function nameOf({ parent }: Syntax): string | undefined {
  if (parent?.type === 'pair') return keyOf(parent);
  const target = child(parent, 'left') ?? child(parent, 'name');
  return parent?.type.startsWith('binary') ? undefined : lastName(target);
}

/** String literals that look like keys, or that are given a secret's name. */
export function findSecrets({ code }: Analysis): FoundSecret[] {
  return code.flatMap((file) =>
    file.module.nodes.flatMap((node) => {
      const isString = (node.type === 'string' || node.type === 'template_string') && node.field !== 'key';
      const value = isString ? stringValue(node) : undefined;
      if (value === undefined || node.parent?.type === 'expression_statement') return [];
      const name = nameOf(node);
      const masked = value.includes(MASK);
      const named =
        SECRET_NAME.test(name ?? '') && /^\S{8,}$/.test(value) && !/^[A-Z_]+$|^[<{$]|^https?:/.test(value);
      if (!masked && !named && !hasKeyForm(value)) return [];
      return [{ id: `${file.path}:${name ?? digest(value).slice(0, 6)}`, name, masked, file, node }];
    }),
  );
}

/** Reads each secret from the variable that `variables` names for its id. */
export function secretEdits(analysis: Analysis, variables: Map<string, string>): TextEdit[] {
  if (variables.size === 0) return [];
  const moved = findSecrets(analysis).filter(({ id }) => variables.has(id));
  const isPython = ({ path }: AnalysedFile) => languageOf(path) === 'python';
  const files = [...new Set(moved.map(({ file }) => file))];
  return [
    ...files
      .filter((file) => isPython(file) && !file.module.bindings.has('os'))
      .map((file) => importEdit(file, 'import os')),
    ...moved.map(({ id, file, node }) => {
      const variable = variables.get(id);
      return replace(
        file.path,
        node,
        isPython(file) ? `os.environ["${variable}"]` : `process.env.${variable}`,
      );
    }),
  ];
}

/** Whether DNA leaves out this variable of an `agent.json`. `mask` hides the secrets that the workspace stores. */
export function isSecretVariable(name: string, value: string, mask: (text: string) => string): boolean {
  return SECRET_NAME.test(name) || /_KEY$/i.test(name) || hasKeyForm(value) || mask(value) !== value;
}

export const secretVariableReason = (name: string): string => `The variable ${name} looks like a secret.`;

/** Takes private keys, the secrets that `mask` knows and secret variables out of a genome, and lists them. */
export function withoutSecrets(genome: Genome, mask: (text: string) => string = (text) => text): Genome {
  const leftOut: LeftOut[] = [...genome.leftOut];
  const clean = (text: string) => mask(text).replace(PRIVATE_KEY_BLOCK, MASK);
  const cleanArgs = (args: string[]) => args.map((arg) => maskKeyForms(clean(arg)));
  const cleanEnv = (env: Record<string, string>) =>
    Object.fromEntries(Object.entries(env).filter(([name, value]) => !isSecretVariable(name, value, clean)));

  const strands = genome.strands.map((strand): StrandDna => {
    const note = (path: string, reason: string) => leftOut.push({ strand: strand.name, path, reason });
    const files = new Map(strand.files);
    for (const [path, content] of strand.files) {
      const text = searchable(content);
      const cleaned = clean(text);
      if (cleaned === text) continue;
      if (typeof content === 'string') files.set(path, cleaned);
      else files.delete(path);
      note(path, typeof content === 'string' ? `A secret in it became ${MASK}.` : 'It holds a secret.');
    }
    const env = cleanEnv(strand.env);
    for (const name of Object.keys(strand.env))
      if (!Object.hasOwn(env, name)) note('agent.json', secretVariableReason(name));
    const args = cleanArgs(strand.args);
    if (args.some((arg, index) => arg !== strand.args[index]))
      note('agent.json', `A secret in its arguments became ${MASK}.`);
    const ancestor = [...strand.ancestor]
      .filter(([path]) => files.has(path) || !strand.files.has(path))
      .map(([path, text]) => [path, clean(text)] as const);
    const then = strand.ancestorSettings;
    const ancestorSettings =
      then &&
      settingsOf({
        ...strand,
        args: cleanArgs(then.args ?? []),
        env: cleanEnv(then.env ?? {}),
        settings: { python: then.python, restart: then.restart, reload: then.reload },
      });
    const start = strand.start?.command && { ...strand.start, command: cleanArgs(strand.start.command) };
    return {
      ...strand,
      ...(start && { start }),
      files,
      args,
      env,
      ancestor: new Map(ancestor),
      ancestorSettings,
    };
  });
  return { ...genome, strands, config: genome.config && clean(genome.config), leftOut };
}

/** Earlier copies of files with the found secrets masked, so that moving one out of the source leaves no copy. */
export function withoutMoved(copies: Fingerprints, found: FoundSecret[]): Fingerprints {
  const values = found.flatMap(({ node }) => stringValue(node) ?? []);
  const masked = (text: string) => values.reduce((rest, value) => rest.replaceAll(value, MASK), text);
  return new Map([...copies].map(([path, text]) => [path, masked(text)]));
}
