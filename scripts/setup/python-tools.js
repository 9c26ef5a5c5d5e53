import { join } from 'node:path';
import { announce, cachePath, isWindows, runStep, SetupError, unlessDone, which } from './tools.js';

const tools = ['ruff==0.17.8', 'mypy==2.5.0'];
const sdks = [
  'openai[realtime]==3.76.1',
  'anthropic==2.25.0',
  'google-genai==3.12.0',
  'openai-agents==0.28.0',
];

/** A Python that has the linter and the type checker. */
export const ensurePythonTools = () => ensurePython('python-tools', 'Ruff and mypy', tools);

/** A Python that has the model providers' own packages. */
export const ensurePythonSdks = () => ensurePython('python-sdks', "the providers' Python packages", sdks);

function ensurePython(name, label, packages) {
  const folder = cachePath(name);
  const python = isWindows ? join(folder, 'Scripts', 'python.exe') : join(folder, 'bin', 'python');
  unlessDone(join(folder, '.ready'), packages.join(), () => {
    const system = which('python3') ?? which('python');
    if (!system) throw new SetupError('The checks need Python. Install Python 3.10 or later.');
    announce(`installing ${label}`);
    runStep(system, ['-m', 'venv', '--clear', folder]);
    runStep(python, ['-m', 'pip', 'install', ...packages]);
  });
  return python;
}
