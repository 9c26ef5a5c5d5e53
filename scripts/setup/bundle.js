// Bundles the code that starts as a process or a worker, so that a start reads a few files and strips no types.
import crypto from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { bundleRecord, readyBundle, stampOf } from './ready.js';
import { createFolder, readProjectJson, root, SetupError } from './tools.js';

/** The packages that are read at every start. The others stay in node_modules. */
const inlined = ['zod', 'commander', 'jsonc-parser', 'fastest-levenshtein', '@exodus/bytes'];

/** The bundler supplies this itself, for the syntax that it rewrites. */
const helpers = '@oxc-project/runtime';

/** Threads share no module state with the rest, so each is bundled alone, with only the parts of zod that it uses. */
const threads = ['cli/run/services', 'store/worker'];

/** This is bundled alone too, since every shared file would bring zod with it. */
const quickList = 'cli/agents/quick-list';

const sourcesNamed = (...names) => new RegExp(`src/(${names.join('|')})\\.ts$`.replaceAll('/', '[\\\\/]'));

/**
 * Each file costs a millisecond to load, so what a start needs is kept together with all that it imports. A group
 * takes only what those before it have left. `first` holds what starts another process or thread before the rest loads.
 */
const groups = [
  { name: 'first', test: sourcesNamed('runner/python/early-start', 'cli/run/services-thread') },
  { name: 'zod', test: /node_modules[\\/]zod[\\/]/ },
  { name: 'agent', test: sourcesNamed('runner/process', 'client/define/\\w+', 'base/node/require-node') },
  { name: 'run', test: sourcesNamed('cli/execute', 'cli/run/program', 'cli/run/foreground') },
  { name: 'commands', test: sourcesNamed('cli/program') },
].map((group, index, all) => ({ ...group, priority: all.length - index }));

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
  const recipe = [
    'package.json',
    'package-lock.json',
    'node_modules/.package-lock.json',
    'scripts/setup/bundle.js',
  ];
  const stamps = new Map(recipe.map((file) => [file, stampOf(join(root, file))]));
  // The library is in the same bundle as the runner, so that an agent's imports share its module state.
  const library = Object.values(readProjectJson('package.json').exports).flatMap(
    (entry) => entry['conclave-source']?.replace(/^\.\/src\/|\.ts$/g, '') ?? [],
  );
  const shared = [...findPrograms().filter((name) => ![...threads, quickList].includes(name)), ...library];
  const input = Object.fromEntries(shared.map((name) => [fileStem(name), `./src/${name}.ts`]));
  const parts = await Promise.all([
    compile({ ...input, zod: 'zod' }, { groups }, stamps),
    ...threads.map((name) => compileThread(name, stamps)),
    compile({ [fileStem(quickList)]: `./src/${quickList}.ts` }, false, stamps, { moduleSideEffects: false }),
  ]);
  return { files: [...parts.flat(), ['licences.md', licences()]], stamps: [...stamps] };
}

/** `modulePath` looks for a program under this name. */
const fileStem = (name) => name.replaceAll('/', '-');

/** A thread does not inherit the compile cache, so a small entry turns it on before the code is loaded. */
async function compileThread(name, stamps) {
  const stem = fileStem(name);
  // The program itself stays out of the group, since it awaits at its top level what it imports lazily.
  const imported = { name: stem, tags: ['$initial'], test: (id) => id !== join(root, 'src', `${name}.ts`) };
  const entry = `const { enableCompileCache, flushCompileCache } = process.getBuiltinModule("node:module");
enableCompileCache();
await import("./${stem}.code.mjs");
flushCompileCache();
`;
  return [
    [`${stem}.mjs`, entry],
    ...(await compile({ [`${stem}.code`]: `./src/${name}.ts` }, { groups: [imported] }, stamps)),
  ];
}

/** Gives the name and the text of each file, and adds the sources that it read to `stamps`. */
async function compile(input, codeSplitting, stamps, treeshake = {}) {
  const { build } = await import('rolldown');
  const stampSources = {
    name: 'stamp-sources',
    // A file is stamped before it is read, so that an edit during the build is noticed by the next start.
    load(id) {
      const file = relative(root, id);
      if (id.startsWith(join(root, 'src')) && !stamps.has(file)) stamps.set(file, stampOf(id));
    },
  };
  const { output } = await build({
    cwd: root,
    input,
    platform: 'node',
    external: (id) =>
      /^[@a-z][^:]*$/.test(id) && ![...inlined, helpers].some((name) => `${id}/`.startsWith(`${name}/`)),
    resolve: { mainFields: ['module', 'main'] },
    // Node 22 cannot parse `using`.
    transform: { target: 'node22.18', define: { IS_BUNDLED: 'true' } },
    // A schema or a topic that nothing uses need not be built.
    treeshake: { manualPureFunctions: ['z', 'topic', 'Intl'], ...treeshake },
    plugins: [stampSources],
    logLevel: 'silent',
    write: false,
    output: {
      entryFileNames: '[name].mjs',
      chunkFileNames: '[name]-[hash].mjs',
      comments: false,
      codeSplitting,
    },
  }).catch((error) => {
    throw new SetupError(`The source cannot be bundled. ${error.message}`);
  });
  return output.map(({ fileName, code }) => [fileName, withoutBuiltinImports(code)]);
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
