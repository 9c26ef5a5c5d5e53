import { existsSync, readdirSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { sourceFiles } from '../../base/node/source-files.ts';
import { isPython } from '../projects/entries.ts';
import { importedSources } from '../projects/imports.ts';
import { type AgentFolder, isFolder } from './folders.ts';

const settingFiles = [
  'TRIGGERS',
  '.env',
  'requirements.txt',
  'pyproject.toml',
  'Pipfile',
  'package.json',
  'merge.json',
  'configs/client_config.json',
];

/** The files that the agent's code starts from: its entry, the scripts that its command names, or its strands'. */
export function entryPaths({ root, entry, program, config }: AgentFolder): string[] {
  if (config.command) {
    const scripts = [...config.command, ...config.args].filter((word) =>
      /\.(?:py|[cm]?[jt]s|sh)$/.test(word),
    );
    return scripts.map((script) => resolve(root, config.cwd ?? '.', script));
  }
  if (program) {
    const isSource = program.file && !/^(?:dist|build|out|\.\w+)[\\/]/.test(relative(root, program.file));
    if (program.file && isSource) return [program.file];
    return isPython(program) ? [] : sourcesBehind(root, program.file);
  }
  const strands = join(root, 'strands');
  const merged = existsSync(join(root, 'merge.json')) && isFolder(strands) ? readdirSync(strands) : [];
  const inStrands = merged.flatMap((name) => [
    join(strands, name, 'agent.ts'),
    join(strands, name, 'agent.py'),
  ]);
  return entry ? [join(root, entry), ...inStrands] : [];
}

/**
 * Where the source begins for a script that runs a tool, or the file `built` that a build has made. The rest of the
 * project is left out, since a program that writes code there would be run again for each file that it wrote.
 */
function sourcesBehind(root: string, built?: string): string[] {
  const filesNamed = (stems: string[]) =>
    stems
      .flatMap((stem) => ['', 'src'].map((folder) => join(root, folder, stem)))
      .flatMap((stem) => ['ts', 'mts', 'tsx', 'js', 'mjs'].map((ending) => `${stem}.${ending}`))
      .filter(existsSync);
  const compiled = built ? filesNamed([relative(root, built).replace(/^[^\\/]+[\\/]|\.\w+$/g, '')]) : [];
  if (compiled.length > 0) return compiled;
  const inFolders = ['src', 'app', 'pages']
    .flatMap((folder) => sourceFiles(join(root, folder)).map(({ path }) => path))
    .filter((path) => /\.[cm]?[jt]sx?$/.test(path));
  return [...filesNamed(['index', 'main', 'server']), ...inFolders];
}

/**
 * A digest of each source file, by path. Source is the entry files, what those import from the folder, and a
 * few files of settings; so the data, logs, code or DNA that an agent writes beside them never count.
 */
export function readSources(folder: AgentFolder): Map<string, string> {
  const entries = entryPaths(folder);
  const homes = new Set([folder.root, ...entries.map((entry) => dirname(entry))]);
  const settings = [...homes].flatMap((home) => settingFiles.map((file) => join(home, file)));
  const sources = importedSources([...entries, ...settings], folder.root);
  return new Map([...sources].map(([file, { digest }]) => [file, digest]));
}

/** The folder of the strand that `file` belongs to, in a merged or a DNA agent; else the agent's own. */
export function homeOf(folder: string, file = folder): string {
  const [strand = ''] = /^(?:state[\\/])?strands[\\/][^\\/]+/.exec(relative(folder, file)) ?? [];
  return join(folder, strand);
}

export function changedSources(before: Map<string, string>, now: Map<string, string>): string[] {
  return [...new Set([...now.keys(), ...before.keys()])].filter((file) => before.get(file) !== now.get(file));
}
