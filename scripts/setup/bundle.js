// Bundles the code that starts as a process or a worker, so that a start reads a few files and strips no types.
import crypto from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { bundleRecord, readyBundle, stampOf } from './ready.js';
import { createFolder, readJson, root, SetupError } from './tools.js';

/** The packages that are read at every start. The others stay in node_modules. */
const inlined = ['zod', 'commander', 'jsonc-parser', 'fastest-levenshtein', '@exodus/bytes'];

/** Each file costs a millisecond to load, so what every start needs is kept together with all that it imports. */
const groups = [
  { name: 'zod', test: /node_modules[\\/]zod[\\/]/, priority: 3 },
  {
    name: 'agent',
    test: /src[\\/](runner[\\/]process|client[\\/]define[\\/]\w+|base[\\/]node[\\/]require-node)\.ts$/,
    priority: 2,
  },
  { name: 'commands', test: /src[\\/]cli[\\/]program\.ts$/, priority: 1 },
];

const programName = /\b(?:modulePath|ownModuleCommand)\(\s*'([\w/-]+)'/g;

const KEPT_BUNDLES = 5;
const KEPT_MS = 24 * 60 * 60 * 1000;

/** The folder of a bundle of the source as it is now. */
export async function ensureBundle() {
  const ready = readyBundle();
  if (ready) return ready;
  const { files, stamps } = await bundle();
  // A process loads parts of its bundle for as long as it runs, so a new bundle never replaces an old one.
  const key = crypto.createHash('sha256').update(JSON.stringify(files)).digest('hex').slice(0, 12);
  const folder = `.cache/bundles/${key}`;
  createFolder(join(root, folder), (draft) => writeFiles(draft, files));
  const draft = join(root, `${bundleRecord}.${process.pid}`);
  writeFileSync(draft, JSON.stringify({ folder, stamps }));
  renameSync(draft, join(root, bundleRecord));
  removeOldBundles(key);
  return join(root, folder);
}

/** Writes the bundle that an installed copy runs. */
export async function writeBundle(folder) {
  writeFiles(folder, (await bundle()).files);
}

async function bundle() {
  const { build } = await import('rolldown');
  // The library is in the same bundle as the runner, so that an agent's imports share its module state.
  const library = Object.values(readJson('package.json').exports).flatMap(
    (entry) => entry['conclave-source'] ?? [],
  );
  const sources = [...findPrograms().map((name) => `./src/${name}.ts`), ...library];
  const input = Object.fromEntries(sources.map((file) => [file.slice(6, -3).replaceAll('/', '-'), file]));
  const recipe = [
    'package.json',
    'package-lock.json',
    'node_modules/.package-lock.json',
    'scripts/setup/bundle.js',
  ];
  const stamps = new Map(recipe.map((file) => [file, stampOf(join(root, file))]));
  const stampSources = {
    name: 'stamp-sources',
    // Stamped before it is read, so that an edit during the build is noticed by the next start.
    load(id) {
      if (id.startsWith(join(root, 'src'))) stamps.set(relative(root, id), stampOf(id));
    },
  };
  const { output } = await build({
    cwd: root,
    input: { ...input, zod: 'zod' },
    platform: 'node',
    external: (id) => /^[@a-z][^:]*$/.test(id) && !inlined.some((name) => `${id}/`.startsWith(`${name}/`)),
    resolve: { mainFields: ['module', 'main'] },
    transform: { define: { IS_BUNDLED: 'true' } },
    plugins: [stampSources],
    logLevel: 'silent',
    write: false,
    output: {
      entryFileNames: '[name].mjs',
      chunkFileNames: '[name]-[hash].mjs',
      comments: false,
      codeSplitting: { groups },
    },
  }).catch((error) => {
    throw new SetupError(`The source cannot be bundled. ${error.message}`);
  });
  const files = output.map(({ fileName, code }) => [fileName, withoutBuiltinImports(code)]);
  return { files: [...files, ['licences.md', licences()]], stamps: [...stamps] };
}

/** The command line, and every module that the source starts by name, as in `modulePath('store/worker')`. */
function findPrograms() {
  const named = readdirSync(join(root, 'src'), { recursive: true })
    .filter((file) => file.endsWith('.ts') && !/\.test\.ts$|test-support/.test(file))
    .flatMap((file) =>
      [...readFileSync(join(root, 'src', file), 'utf8').matchAll(programName)].map(([, name]) => name),
    );
  return [...new Set(['cli/main', ...named])].sort();
}

/**
 * Importing one of Node's modules evaluates all its lazy exports: `node:http` then loads the whole of `fetch`.
 * Destructuring it evaluates only those that are named.
 */
function withoutBuiltinImports(code) {
  return code
    .replace(/^import "node:[\w/]+";\n/gm, '')
    .replace(/^import \{ (.*) \} from "node:crypto";$/gm, (_, names) =>
      names.split(', ').map(lazyCrypto).join(' '),
    )
    .replace(/^import (\{.*\}|[\w$]+) from ("node:[\w/]+");$/gm, (_, names, id) => {
      return `const ${names.replaceAll(' as ', ': ')} = process.getBuiltinModule(${id});`;
    });
}

/** Loading `node:crypto` costs a tenth of a start, and most starts call none of its functions. */
function lazyCrypto(specifier) {
  const [name, local = name] = specifier.split(' as ');
  const value = `process.getBuiltinModule("node:crypto").${name}`;
  const isFunction = /^[a-z]/.test(name) && typeof crypto[name] === 'function';
  return `const ${local} = ${isFunction ? `(...args) => ${value}(...args)` : value};`;
}

function licences() {
  const notices = inlined.map((name) => {
    const folder = join(root, 'node_modules', name);
    const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
    return `## ${name}\n\n${readFileSync(join(folder, file), 'utf8')}`;
  });
  return notices.join('\n');
}

function writeFiles(folder, files) {
  mkdirSync(folder, { recursive: true });
  for (const [name, text] of files) writeFileSync(join(folder, name), text);
}

function removeOldBundles(current) {
  const parent = join(root, bundleRecord, '..');
  const others = readdirSync(parent)
    .filter((name) => /^\w+$/.test(name) && name !== current)
    .map((name) => ({ name, made: statSync(join(parent, name), { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
    .sort((a, b) => b.made - a.made);
  for (const { name, made } of others.slice(KEPT_BUNDLES)) {
    if (Date.now() - made > KEPT_MS) rmSync(join(parent, name), { recursive: true, force: true });
  }
}
