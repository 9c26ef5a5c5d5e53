import { join } from 'node:path';
import { cachePath, isWindows, run, SetupError, say, unlessDone, which } from './tools.js';

const tools = ['ruff==0.17.8', 'mypy==2.5.0'];

/** A Python that has the linter and the type checker. */
export function ensurePythonTools() {
  const folder = cachePath('python-tools');
  const python = isWindows ? join(folder, 'Scripts', 'python.exe') : join(folder, 'bin', 'python');
  unlessDone(join(folder, '.ready'), tools.join(), () => {
    const system = which('python3') ?? which('python');
    if (!system) throw new SetupError('The checks need Python. Install Python 3.10 or later.');
    say('installing Ruff and mypy');
    run(system, ['-m', 'venv', '--clear', folder]);
    run(python, ['-m', 'pip', 'install', ...tools]);
  });
  return python;
}
