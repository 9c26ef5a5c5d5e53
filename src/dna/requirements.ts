// A strand's packages, wherever its project names them. An addition changes no other line of that file.

import { applyEdits, modify } from 'jsonc-parser';
import { parse as parseToml } from 'smol-toml';
import { isRecord } from '../base/json.ts';
import { requirementLines } from '../workspace/agents/requirements.ts';
import { strings, tableAt } from '../workspace/projects/manifests.ts';
import { decodedText, type Files, fileText, languageOf, type StrandDna } from './genome.ts';

type Source = Pick<StrandDna, 'name' | 'entry' | 'files' | 'start'>;

/** A faulty manifest counts as empty here. Starting the agent reports it, with its line. */
function parsed(parse: (text: string) => unknown, text = ''): unknown {
  try {
    return parse(text.replace(/^\ufeff/, ''));
  } catch {
    return undefined;
  }
}

export function dependenciesOf(files: Files): Record<string, unknown> {
  const json = parsed(JSON.parse, fileText(files, 'package.json'));
  return { ...tableAt(json, 'devDependencies'), ...tableAt(json, 'dependencies') };
}

/** The `# /// script` block of PEP 723, which replaces every other list of packages. */
const INLINE_BLOCK = /(?<=^# \/\/\/ script\n)(?:#(?: .*)?\n)*?(?=# \/\/\/$)/m;

const inlineBlock = ({ entry, files }: Source) => INLINE_BLOCK.exec(fileText(files, entry) ?? '')?.[0];
const uncommented = (block: string) => block.replace(/^# ?/gm, '');

/** Poetry's `^1.2` and `~1.2` as the least version that they allow, and its bare `1.2` as that version. */
function poetryRequirement([name, given]: [string, unknown]): string {
  const [range = '*'] = strings(isRecord(given) ? given.version : given);
  const extras = isRecord(given) ? strings(given.extras) : [];
  const versions = range === '*' ? '' : range.replace(/^(\^|~(?!=))/, '>=').replace(/^\d/, '==$&');
  return `${name}${extras.length > 0 ? `[${extras.join(',')}]` : ''}${versions}`;
}

/** Each as a line of `requirements.txt`, or for a Node project as `name@range`. */
export function strandRequirements(strand: Source): string[] {
  const { name: owner, entry, files, start } = strand;
  if (languageOf(entry) === 'typescript') {
    return Object.entries(dependenciesOf(files)).map(([name, range]) => `${name}@${range}`);
  }
  const block = inlineBlock(strand);
  const added = start?.packages ?? [];
  if (block !== undefined)
    return [
      ...strings(tableAt({ block: parsed(parseToml, uncommented(block)) }, 'block').dependencies),
      ...added,
    ];
  const read = (path: string) => decodedText(files, path.replaceAll('\\', '/'), `${owner}/${path}`) ?? '';
  const pyproject = parsed(parseToml, fileText(files, 'pyproject.toml'));
  const ofPoetry = Object.entries(tableAt(pyproject, 'tool.poetry.dependencies'));
  return [
    ...requirementLines('requirements.txt', read).map(({ line }) => line),
    ...strings(tableAt(pyproject, 'project').dependencies),
    ...ofPoetry.filter(([name]) => name !== 'python').map(poetryRequirement),
    ...added,
  ];
}

/** The file to which a package would be added, if it does not parse. */
export function faultyManifest({ entry, files }: Pick<Source, 'entry' | 'files'>): string | undefined {
  const [path, parse] =
    languageOf(entry) === 'python' ? ['pyproject.toml', parseToml] : ['package.json', JSON.parse];
  const text = fileText(files, path);
  return text !== undefined && !isRecord(parsed(parse, text)) ? path : undefined;
}

/** A manifest that does not parse is left alone, and the checks go on reporting what it lacks. */
export function withRequirements(strand: Source, wanted: string[]): Files {
  const added = wanted.filter((each) => !strandRequirements(strand).includes(each));
  if (added.length === 0 || faultyManifest(strand)) return strand.files;
  const isPython = languageOf(strand.entry) === 'python';
  const [path, text] = isPython ? withPythonPackages(strand, added) : withNodePackages(strand.files, added);
  return new Map(strand.files).set(path, text);
}

function withNodePackages(files: Files, added: string[]): [string, string] {
  const start = fileText(files, 'package.json') ?? '{\n  "type": "module"\n}\n';
  const indent = /^[ \t]+/m.exec(start)?.[0] ?? '  ';
  const formattingOptions = { insertSpaces: !indent.includes('\t'), tabSize: indent.length };
  const text = added.reduce((json, each) => {
    const at = each.indexOf('@', 1);
    const [name, range] = at === -1 ? [each, '*'] : [each.slice(0, at), each.slice(at + 1)];
    return applyEdits(json, modify(json, ['dependencies', name], range, { formattingOptions }));
  }, start);
  return ['package.json', text];
}

function withPythonPackages(strand: Source, added: string[]): [string, string] {
  const { entry, files } = strand;
  const block = inlineBlock(strand);
  if (block !== undefined) {
    const toml = withListed(uncommented(block), 0, added)
      .replace(/^(?=.)/gm, '# ')
      .replace(/^\n/gm, '#\n');
    return [entry, (fileText(files, entry) ?? '').replace(INLINE_BLOCK, () => toml)];
  }
  const pyproject = fileText(files, 'pyproject.toml') ?? '';
  const json = parsed(parseToml, pyproject);
  const below = (header: RegExp) => {
    const found = header.exec(pyproject);
    return found ? found.index + found[0].length : undefined;
  };
  const [project, poetry] = [below(/^\[project\].*\r?\n/m), below(/^\[tool\.poetry\.dependencies\].*\r?\n/m)];
  if (project !== undefined && tableAt(json, 'project').dependencies)
    return ['pyproject.toml', withListed(pyproject, project, added)];
  if (poetry !== undefined) {
    const lines = added.map((line) => `${poetryLine(line)}${lineEndOf(pyproject)}`).join('');
    return ['pyproject.toml', pyproject.slice(0, poetry) + lines + pyproject.slice(poetry)];
  }
  const listed = fileText(files, 'requirements.txt') ?? '';
  return ['requirements.txt', `${listed}${/[^\n]$/.test(listed) ? '\n' : ''}${added.join('\n')}\n`];
}

const lineEndOf = (text: string) => (text.includes('\r\n') ? '\r\n' : '\n');

function poetryLine(requirement: string): string {
  const [, name = '', extras, versions] = /^([\w.-]+)\s*(?:\[(.*?)\])?\s*([^;@]*)/.exec(requirement) ?? [];
  const version = JSON.stringify(versions?.trim() || '*');
  const value = extras
    ? `{ version = ${version}, extras = ${JSON.stringify(extras.split(/\s*,\s*/))} }`
    : version;
  return `${name.includes('.') ? JSON.stringify(name) : name} = ${value}`;
}

/** Adds to the front of the first `dependencies` list of a TOML text from `from` on, or begins one at its start. */
function withListed(toml: string, from: number, added: string[]): string {
  const quoted = added.map((line) => JSON.stringify(line));
  const opening = /^[ \t]*dependencies\s*=\s*\[(?=([ \t]*\r?\n([ \t]*))?(\]?))/m.exec(toml.slice(from));
  if (!opening) return `dependencies = [${quoted.join(', ')}]\n${toml}`;
  const [found, lineBreak, indent, closing] = opening;
  const at = from + opening.index + found.length;
  const entries = lineBreak
    ? quoted.map((each) => `${lineEndOf(toml)}${indent || '    '}${each},`).join('')
    : quoted.join(', ') + (closing ? '' : ', ');
  return toml.slice(0, at) + entries + toml.slice(at);
}
