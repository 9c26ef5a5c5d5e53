import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { constants } from 'node:os';
import { delimiter, dirname } from 'node:path';
import { isFit } from './ready.js';
import { announce, cachePath, isWindows, runStep, SetupError, unlessDone, which } from './tools.js';

/** Runs `main` on a fit Node, starting this script again under another if need be. */
export async function onFitNode(main) {
  try {
    if (isFit(process.versions.node)) {
      followParent();
      await main();
    } else await runAgainUnder(provideNode());
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    announce(error.message);
    process.exitCode = 1;
  }
}

function provideNode() {
  const node = isWindows ? cachePath('node', 'node.exe') : cachePath('node', 'bin', 'node');
  unlessDone(cachePath('node', '.ready'), '24', () => {
    if (!which('micromamba')) {
      throw new SetupError(`Node ${process.versions.node} is too old. Install Node 22.18 or later.`);
    }
    announce(`Node ${process.versions.node} is too old; putting Node 24 in ${cachePath('node')}`);
    const verb = existsSync(node) ? 'install' : 'create';
    runStep('micromamba', [verb, '-y', '-p', cachePath('node'), '-c', 'conda-forge', 'nodejs=24']);
  });
  return node;
}

async function runAgainUnder(node) {
  const child = spawn(node, process.argv.slice(1), {
    stdio: ['inherit', 'inherit', 'inherit', 'ipc'],
    env: { ...process.env, PATH: dirname(node) + delimiter + process.env.PATH, CONCLAVE_RELAUNCHED: '1' },
  });
  // A terminal has already sent its Ctrl+C to both processes.
  process.on('SIGINT', () => process.stdin.isTTY || child.kill('SIGINT'));
  for (const signal of ['SIGTERM', 'SIGHUP']) process.on(signal, () => child.kill(signal));
  const [code, signal] = await once(child, 'exit');
  process.exit(code ?? 128 + constants.signals[signal]);
}

/** Ends this process when its parent ends, so that killing the command leaves nothing running. */
function followParent() {
  if (!process.env.CONCLAVE_RELAUNCHED) return;
  delete process.env.CONCLAVE_RELAUNCHED;
  process.once('disconnect', () => process.kill(process.pid, 'SIGTERM'));
  process.channel?.unref();
}
