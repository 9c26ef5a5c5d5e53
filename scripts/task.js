// The tasks behind `npm run`. Each does the set-up that it needs.
import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { buildLibrary, ensureInterface } from './setup/build.js';
import { ensureBundle } from './setup/bundle.js';
import { ensureElectron } from './setup/electron.js';
import { onFitNode } from './setup/node.js';
import { ensurePackages } from './setup/packages.js';
import { ensurePythonSdks, ensurePythonTools } from './setup/python-tools.js';
import { sandboxFault } from './setup/sandbox.js';
import { ensureCommands } from './setup/system.js';
import { announce, binOf, isRoot, readProjectJson, root, SetupError } from './setup/tools.js';
import { signingOptions } from './signing.js';
import { summarizeTests } from './test-summary.js';

const isLinux = process.platform === 'linux';
const reports = '.cache/reports';

/** Runs a tool with its output shown. A failure fails the task, but the tools after it still run. */
function show(command, args, cwd = root) {
  const { status, error } = spawnSync(command, args, { cwd, stdio: 'inherit' });
  if (status === 0) return;
  announce(`failed: ${[command, ...args].join(' ')}${error ? ` (${error.message})` : ''}`);
  process.exitCode = 1;
}

const node = (...args) => show(process.execPath, args);

function nodeWithDisplay(...args) {
  process.env.CONCLAVE_ELECTRON = ensureElectron();
  ensureInterface();
  if (isRoot || sandboxFault(process.env.CONCLAVE_ELECTRON)) {
    announce("Chromium's sandbox cannot start for this user, so these windows run without it");
    process.env.CONCLAVE_CHROMIUM_SANDBOX = 'off';
  }
  if (!isLinux) return node(...args);
  ensureCommands({ 'xvfb-run': 'xvfb', xauth: 'xauth' });
  show('xvfb-run', ['-a', '-s', '-screen 0 1920x1200x24', process.execPath, ...args]);
}

function ensurePeers() {
  if (!isLinux) return;
  // Debian puts nats-server in a folder that only root has on its PATH.
  process.env.PATH += ':/usr/sbin';
  ensureCommands({ chromium: 'chromium', 'nats-server': 'nats-server' });
}

function playwright(project, args) {
  ensurePeers();
  nodeWithDisplay(binOf('@playwright/test', 'playwright'), 'test', `--project=${project}`, ...args);
}

/** Tests and benchmarks run from the source, and start their processes from this bundle. */
async function offerBundle() {
  delete process.env.CONCLAVE_BUNDLE;
  try {
    process.env.CONCLAVE_BUNDLE = await ensureBundle();
  } catch (error) {
    // One file that is half written must not keep the tests of the others from running.
    announce(`${error.message}\nProcesses will start from the source, which is slower.`);
  }
}

/** On macOS the executable is deep inside Electron.app. */
const electronFolder = (executable) => dirname(executable.replace(/\.app\/.*/, ''));

const tasks = {
  async check() {
    announce('checking style, imports, types and the API');
    const python = ensurePythonTools();
    node(binOf('@biomejs/biome', 'biome'), 'ci', '--error-on-warnings');
    for (const project of ['.', 'src/renderer']) node(binOf('typescript', 'tsc'), '-p', project);
    await buildLibrary();
    node('scripts/api-report.ts');
    for (const tool of [['ruff', 'check'], ['ruff', 'format', '--check'], ['mypy']])
      show(python, ['-m', ...tool]);
  },
  format() {
    node(binOf('@biomejs/biome', 'biome'), 'check', '--write');
    show(ensurePythonTools(), ['-m', 'ruff', 'format']);
  },
  unit(args) {
    ensurePeers();
    // Tests start hundreds of processes, which would each compile our source anew.
    process.env.NODE_COMPILE_CACHE ??= join(root, '.cache', 'compiled');
    node(binOf('vitest'), 'run', ...args);
  },
  e2e: (args) => playwright('app', args),
  release: (args) => playwright('release', args),
  screenshots: (args) => playwright('pictures', args),
  async accept() {
    await buildLibrary();
    node('scripts/api-report.ts', '--accept');
    node(binOf('vitest'), 'run', 'docs/cli.test.ts', 'src/runner/python/api.test.ts', '--update');
  },
  async test() {
    rmSync(join(root, reports), { recursive: true, force: true });
    mkdirSync(join(root, reports), { recursive: true });
    await tasks.check();
    tasks.unit(['--reporter=default', '--reporter=json', `--outputFile.json=${reports}/unit.json`]);
    process.env.PLAYWRIGHT_JSON_OUTPUT_FILE = join(root, reports, 'e2e.json');
    tasks.e2e(['--reporter=list,json']);
    console.log(summarizeTests(readProjectJson(reports, 'unit.json'), readProjectJson(reports, 'e2e.json')));
  },
  long() {
    process.env.CONCLAVE_LONG_TESTS = '1';
    tasks.unit(['src/evaluation/mutation.test.ts']);
    tasks.e2e(['e2e/crashes.spec.ts']);
  },
  live: (args) => node(binOf('vitest'), 'run', '--config', 'vitest.live.config.ts', ...args),
  sdks(args) {
    process.env.CONCLAVE_SDK_PYTHON ??= ensurePythonSdks();
    node(binOf('vitest'), 'run', '--config', 'vitest.sdks.config.ts', ...args);
  },
  frameworks: (args) => node(binOf('vitest'), 'run', '--config', 'vitest.frameworks.config.ts', ...args),
  // Paths are the caller's, and npm has moved to the package's folder.
  conformance: (args) =>
    show(process.execPath, [join(root, 'scripts/conformance/main.ts'), ...args], process.env.INIT_CWD),
  bench: (args) => nodeWithDisplay('bench/main.ts', ...args),
  async build() {
    ensureInterface();
    await buildLibrary();
  },
  async package(args) {
    await tasks.build();
    // Packs the Electron that set-up found, so nothing more is downloaded. It is the running system's.
    const dist = electronFolder(ensureElectron());
    const version = readFileSync(join(dist, 'version'), 'utf8').trim().replace(/^v/, '');
    node(
      binOf('electron-builder'),
      `-c.electronDist=${dist}`,
      `-c.electronVersion=${version}`,
      '--publish=never',
      ...signingOptions(process.env),
      ...args,
    );
  },
};

await onFitNode(async () => {
  const [name, ...args] = process.argv.slice(2);
  if (!Object.hasOwn(tasks, name)) throw new SetupError(`Name a task: ${Object.keys(tasks).join(', ')}.`);
  ensurePackages();
  if (name !== 'format') await offerBundle();
  await tasks[name](args);
});
