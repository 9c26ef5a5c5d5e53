// The parts of a launch plan that depend on what an ordinary project's entry is.
import { delimiter, dirname, join } from 'node:path';
import { resourcePath } from '../base/node/paths.ts';
import type { Program } from '../workspace/projects/entries.ts';
import type { Variables } from './environment.ts';
import type { Command, InstallStep } from './plan.ts';

/** Where a project's Python writes the error that ended it. */
export const reportFile = (tempFolder: string, name: string): string =>
  join(tempFolder, `${name}.error.json`);

/** A start script that runs what `build` makes. */
const RUNS_BUILD = /(?:^|[\s/])(?:dist|build|out|\.mastra)\/|\b(?:next|mastra) start\b/;

interface ProgramInputs {
  root: string;
  /** Those in `package.json`, by name. */
  scripts: ReadonlyMap<string, string>;
  args: string[];
  env: Variables;
  report: string;
}

/** The command that runs `program`, and the steps that it needs once the project's packages are installed. */
export function planProgram(
  program: Program,
  { root, scripts, args, env, report }: ProgramInputs,
): { steps: InstallStep[]; command: Command } {
  const command = (file: string, words: string[], more: Variables = {}) => ({
    file,
    args: [...words, ...args],
    cwd: root,
    env: { ...more, ...env },
  });
  if (program.type === 'node_script') {
    const { name, line } = program;
    const buildsItself = scripts.has(`pre${name}`) || /\btsc\b|\brun build\b/.test(line);
    const builds = scripts.has('build') && RUNS_BUILD.test(line) && !buildsItself;
    return {
      steps: [{ type: 'script', folder: root, script: name, builds }],
      command: command('npm', [], { npm_config_update_notifier: 'false', YARN_ENABLE_TELEMETRY: '0' }),
    };
  }
  if (program.type === 'node_file') {
    const PATH = [join(root, 'node_modules', '.bin'), env.PATH, dirname(process.execPath)].join(delimiter);
    return { steps: [], command: { ...command('node', [program.file]), env: { ...env, PATH } } };
  }
  return {
    steps: [{ type: 'write', file: report, text: '' }],
    command: command('python', [resourcePath('python', 'run_project.py'), report, ...pythonWords(program)], {
      PYTHONIOENCODING: 'utf-8:backslashreplace',
    }),
  };
}

/** The entry, as `run_project.py` takes it. */
function pythonWords(program: Program): string[] {
  if (program.type === 'python_app') return ['-m', program.module, ...program.args];
  return [program.type === 'python_script' ? `${program.name}=${program.target}` : (program.file ?? '')];
}
