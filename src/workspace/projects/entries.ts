import { existsSync } from 'node:fs';
import { basename, join, posix, resolve } from 'node:path';
import { ConclaveError } from '../../base/errors.ts';
import { isRecord } from '../../base/json.ts';
import { readableEntries } from '../../base/node/source-files.ts';
import { didYouMean } from '../../base/suggest.ts';
import type { EntryChoice } from '../../model/agents/projects.ts';
import { importsOf, usesRelay } from './imports.ts';
import {
  codeOf,
  hasManifest,
  importRoots,
  nodeScripts,
  pythonScripts,
  readJsonManifest,
  readPyproject,
  strings,
  tableAt,
} from './manifests.ts';
import { findObjects } from './objects.ts';

/** What an entry runs. `file` is absolute, and is where its code begins, if that is known. */
export type Program =
  | { type: 'python_file' | 'node_file'; file: string }
  /** A web app that does nothing when run by itself: `module` is its server, which takes `args`. */
  | { type: 'python_app'; file: string; module: string; args: string[] }
  | { type: 'python_script'; name: string; target: string; file?: string }
  | { type: 'node_script'; name: string; line: string; file?: string };

export const isPython = ({ type }: Program): boolean => type.startsWith('python');

/** The evidence for an entry, the strongest first. */
const RANKS = [
  'declared',
  'named',
  'graph',
  'runnable',
  'served',
  'inner',
  'top_level',
  'agent',
  'part',
  'auxiliary',
  'function',
] as const;
type Candidate = Omit<EntryChoice, 'likely'> & { rank: (typeof RANKS)[number] };

const MAX_FOLDERS = 200;
const MAX_FILES = 500;
const MAX_ENTRIES = 40;
const NODE_FILE = /\.[cm]?[jt]sx?$/;
const NOT_SOURCE =
  /^(?:[._].*|node_modules|venv|env|site-packages|(?:\w+_)?tests?|docs?|dist|build|state|logs)$/;
const NEVER_AN_ENTRY = /^(?:test_.*|.*_test|conftest|setup|noxfile)\.py$|\.(?:test|spec|d|config)\.\w+$/;
const AUXILIARY =
  /(?:^|\/)(?:scripts?|examples?|tools|utils|evals?|benchmarks?|migrations|deploy(?:ment)?)\/|^(?:test|lint|format|train|replay|plot|eval|evaluate|seed|migrate|deploy|run_with_trigger)s?(?![a-z])/;
const MAIN_GUARD = /^if +\(?(?:__name__ *== *["']__main__["']|["']__main__["'] *== *__name__)/m;
/** `uv init` leaves this `main.py` in every project. */
const UV_PLACEHOLDER = /^def main\(\):\s+print\("Hello from [^"]*"\)\s+if __name__/;

/** Whether a file does something when it is run. A file that holds only definitions does not. */
export const actsWhenRun = (code: string): boolean =>
  MAIN_GUARD.test(code) || /^(?:[\w.]+\(|(?:for|while|with|try|await)\b|[^\s#/].*\.run\()/m.test(code);

/** The ways to start the project in `folder`, the best guess first. Nothing is run. */
export function findEntries(folder: string): EntryChoice[] {
  const scripts = pythonScriptEntries(folder);
  const all = [...scripts, ...pythonFileEntries(folder), ...graphEntries(folder), ...nodeEntries(folder)];
  all.push(...objectEntries(folder));
  // Any folder of code has functions, so they alone do not make it a project.
  if (all.every(({ rank }) => rank === 'function') && !hasManifest(folder)) return [];
  const ranked = RANKS.flatMap((rank) => all.filter((each) => each.rank === rank));
  return ranked
    .filter(({ entry }, index) => ranked.findIndex((other) => other.entry === entry) === index)
    .slice(0, MAX_ENTRIES)
    .map(({ rank, ...choice }) => ({ ...choice, likely: rank === ranked[0]?.rank }));
}

/** What `entry` names in `folder`. Throws `unknown_entry`. */
export function resolveEntry(folder: string, entry: string): Program {
  const file = resolve(folder, entry);
  if (entry.endsWith('.py') && existsSync(file)) {
    const server = serverOf(entry, codeOf(file));
    return server ? { type: 'python_app', file, ...server } : { type: 'python_file', file };
  }
  if (NODE_FILE.test(entry) && existsSync(file)) return { type: 'node_file', file };
  const target = pythonScripts(readPyproject(folder)).get(entry);
  if (target) return { type: 'python_script', name: entry, target, file: moduleFile(folder, target) };
  const line = nodeScripts(folder).get(entry);
  if (line !== undefined) {
    const named = line.split(/[\s"']+/).findLast((word) => NODE_FILE.test(word));
    return { type: 'node_script', name: entry, line, file: named && resolve(folder, named) };
  }
  const known = findEntries(folder).map((each) => each.entry);
  throw new ConclaveError(
    'unknown_entry',
    `"${entry}" is no Python or Node file of this project, nor a script.`,
    {
      hint: didYouMean(entry, known) ?? (known.length > 0 ? `It has: ${known.join(', ')}.` : undefined),
    },
  );
}

/** The server that a web app's framework runs it with, on loopback, unless the file starts one itself. */
function serverOf(path: string, code: string): { module: string; args: string[] } | undefined {
  if (/^(?:import|from) streamlit\b/m.test(code)) {
    const quiet = [
      '--server.address=127.0.0.1',
      '--server.headless=true',
      '--browser.gatherUsageStats=false',
    ];
    return { module: 'streamlit', args: ['run', ...quiet, path] };
  }
  if (MAIN_GUARD.test(code) || /\buvicorn\.run\(/.test(code)) return undefined;
  if (/^(?:import|from) chainlit\b/m.test(code))
    return { module: 'chainlit', args: ['run', '--headless', path] };
  const [, app] = /^(\w+)(?: *:.*)? *= *(?:\w+\.)?(?:FastAPI|Starlette)\(/m.exec(code) ?? [];
  const module = posix
    .normalize(path)
    .replace(/^src\/|\.py$/g, '')
    .replaceAll('/', '.');
  return app ? { module: 'uvicorn', args: [`${module}:${app}`] } : undefined;
}

export function moduleFile(folder: string, target: string): string | undefined {
  const parts = target.replace(/:.*/, '').split('.');
  return importRoots(folder)
    .flatMap((root) => [`${join(root, ...parts)}.py`, join(root, ...parts, '__init__.py')])
    .find(existsSync);
}

function pythonScriptEntries(folder: string): Candidate[] {
  // Several names for one function are one entry.
  return [...pythonScripts(readPyproject(folder))]
    .filter(([, target], index, all) => all.findIndex(([, other]) => other === target) === index)
    .map(([entry, target]) => ({
      entry,
      about: `A script of pyproject.toml, which calls ${target}`,
      rank: AUXILIARY.test(entry) ? 'auxiliary' : 'declared',
    }));
}

function pythonFileEntries(folder: string): Candidate[] {
  const files = ownFiles(folder, /\.py$/).map((path) => ({ path, code: codeOf(join(folder, path)) }));
  const roots = importRoots(folder);
  const imported = new Set(
    files.flatMap(({ path, code }) =>
      importsOf(join(folder, path), code, [join(folder, path, '..'), ...roots]),
    ),
  );
  return files.flatMap(({ path, code }): Candidate[] => {
    const name = basename(path);
    const isImported = imported.has(join(folder, path));
    const server = serverOf(path, code);
    const about = server ? `A web app, run with ${server.module}` : 'A Python file';
    const file = (rank: Candidate['rank']) => [{ entry: path, about, rank }];
    const isGuarded = server !== undefined || MAIN_GUARD.test(code) || /^# \/\/\/ script/m.test(code);
    const isAtTop = /^(?:src\/)?[^/]+$/.test(path);
    const isMain =
      name === '__main__.py' ||
      (name === 'main.py' && (isGuarded || path === name)) ||
      (path === 'agent.py' && !isImported && !isAdkAgent(code) && actsWhenRun(code));
    if (isMain || isGuarded) {
      if (AUXILIARY.test(path) || UV_PLACEHOLDER.test(code)) return file('auxiliary');
      if (isImported && path !== 'main.py') return file('top_level');
      return file(isMain ? 'named' : isAtTop ? 'runnable' : 'inner');
    }
    if (isAdkAgent(code))
      return [
        { entry: `${path}:root_agent`, about: 'An ADK agent, served to answer messages', rank: 'served' },
      ];
    return actsWhenRun(code) && !isImported && isAtTop && !name.startsWith('_') ? file('top_level') : [];
  });
}

/** Google's ADK finds a project's agent by this name. */
const isAdkAgent = (code: string) => /^root_agent *[:=]/m.test(code);

/** The project's own files with this ending, the shallowest first, with `/`. */
function ownFiles(root: string, ending: RegExp): string[] {
  const files: string[] = [];
  const folders = [''];
  for (const [visited, folder] of folders.entries()) {
    if (visited === MAX_FOLDERS) break;
    const entries = readableEntries(join(root, folder));
    // A folder with a manifest is a project of its own, whose files are no entries of this one.
    if (folder && (entries.some(({ name }) => name === 'pyvenv.cfg') || hasManifest(join(root, folder))))
      continue;
    if (folder && usesRelay(join(root, folder, 'agent.py'), join(root, folder))) continue;
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const path = posix.join(folder, entry.name);
      if (entry.isDirectory() && !NOT_SOURCE.test(entry.name)) folders.push(path);
      else if (ending.test(entry.name) && !NEVER_AN_ENTRY.test(entry.name)) files.push(path);
    }
  }
  return files.slice(0, MAX_FILES);
}

function objectEntries(folder: string): Candidate[] {
  return ownFiles(folder, /\.(?:py|[cm]?[jt]s)$/).flatMap((path) =>
    findObjects(path, codeOf(join(folder, path))).flatMap(({ name, about, role }): Candidate[] => {
      const isAside = AUXILIARY.test(path);
      if (isAside && role === 'function') return [];
      return [{ entry: `${path}:${name}`, about: `${about}, served`, rank: isAside ? 'auxiliary' : role }];
    }),
  );
}

function graphEntries(folder: string): Candidate[] {
  return Object.entries(tableAt(readJsonManifest(folder, 'langgraph.json'), 'graphs')).flatMap(
    ([name, graph]) =>
      strings(isRecord(graph) ? graph.path : graph).map((path): Candidate => {
        // A graph may be named by its module instead of its file.
        const file = /\.(?:py|[cm]?[jt]s):/.test(path) ? undefined : moduleFile(folder, path);
        const entry = file
          ? path.replace(/^[^:]*/, file.slice(folder.length + 1).replaceAll('\\', '/'))
          : path;
        return {
          entry: posix.normalize(entry),
          about: `The graph "${name}" of langgraph.json, served to answer messages`,
          rank: 'graph',
        };
      }),
  );
}

function nodeEntries(folder: string): Candidate[] {
  if (!existsSync(join(folder, 'package.json'))) return [];
  const scripts = [...nodeScripts(folder)].flatMap(([entry, line]): Candidate[] => {
    const script = (rank: Candidate['rank']) => [
      { entry, about: `A script of package.json, which runs "${line}"`, rank },
    ];
    if (entry === 'start') return script('declared');
    if (entry === 'dev') return script('runnable');
    const runsFile = /(?:^|\s)(?:node|tsx|ts-node|bun)\s/.test(line);
    if (!runsFile || /^(?:pre|post|build|clean|typecheck)/.test(entry)) return [];
    return script(AUXILIARY.test(entry) ? 'auxiliary' : 'runnable');
  });
  const { main, bin } = readJsonManifest(folder, 'package.json');
  const usual = ['', 'src/'].flatMap((parent) =>
    ['main', 'index', 'agent'].flatMap((name) =>
      ['ts', 'mts', 'js', 'mjs'].map((end) => `${parent}${name}.${end}`),
    ),
  );
  const files = [...strings(isRecord(bin) ? Object.values(bin) : bin), ...strings(main), ...usual]
    .filter((path) => NODE_FILE.test(path) && existsSync(join(folder, path)))
    .map((path): Candidate => ({ entry: posix.normalize(path), about: 'A Node file', rank: 'top_level' }));
  return [...scripts, ...files];
}
