// What happens when a Python program imports a package that is not installed.
import fs from 'node:fs';
import { basename, join } from 'node:path';
import { ConclaveError, type ErrorInfo } from '../../base/errors.ts';
import { editAgentConfig } from '../agents/config.ts';
import { type AgentFolder, isGenerated, isLinked } from '../agents/folders.ts';
import { addRequirement, declares, hasHashes, packageName } from '../agents/requirements.ts';
import { poetryDependencies, readPyproject, strings, tableAt } from './manifests.ts';
import { readPythonNeeds } from './python-needs.ts';

/**
 * Checks an offer to install a package against the project in `root`. Python knows only the module's name, and the
 * registry's package of that name is a stranger's if the project holds the module or gets it from another package.
 */
export function checkOffer(error: ErrorInfo, root: string, script?: string, added: string[] = []): ErrorInfo {
  const { module, package: guess } = error.context ?? {};
  if (error.code !== 'missing_package' || !module || !guess) return error;
  const refuse = (message: string, hint: string) => ({
    code: 'missing_module',
    message,
    hint,
    where: error.where,
  });

  const patterns = ['', '*/', '*/*/', '*/*/*/'].flatMap((above) => [
    `${above}${module}.py`,
    `${above}${module}/*.py`,
  ]);
  const [own] = fs.globSync(patterns, { cwd: root, exclude: (path) => isGenerated(basename(path)) });
  const pyproject = readPyproject(root);
  const names = strings([tableAt(pyproject, 'project').name, tableAt(pyproject, 'tool.poetry').name]);
  if (own || declares(names, guess)) {
    const place = own?.slice(0, own.lastIndexOf(module)) || '.';
    return refuse(
      `${module} is the project's own, and Python did not find it.`,
      own
        ? `Import it by its full name, or set PYTHONPATH to ${place} in the agent's environment.`
        : 'Check its spelling.',
    );
  }

  const provides = (line: string) =>
    declares([line], guess) || packageName(line).endsWith(`-${packageName(module)}`);
  const { listed, declared, sourced } = readPythonNeeds(root, script);
  const required = [...listed, ...declared, ...sourced, ...poetryDependencies(pyproject), ...added].find(
    provides,
  );
  if (required) {
    return refuse(
      `${packageName(required)} is required, but Python finds no module ${module}.`,
      'Check its version, or require the package that provides that module.',
    );
  }
  const groups = ['project.optional-dependencies', 'dependency-groups'].map((table) =>
    tableAt(pyproject, table),
  );
  const optional = groups.flatMap(Object.values).flatMap(strings).find(provides);
  if (!optional) return error;
  return {
    ...error,
    message: `The agent imports ${module}. Its project lists ${optional} as optional, so that is not installed.`,
    hint: undefined,
    context: { module, package: optional },
  };
}

/**
 * Has the agent's next start install a package. A line goes into `requirements.txt` where that is the plain and
 * only list of an agent in our folder. Anywhere else the project stays as it is, and `agent.json` holds the name.
 */
export function addPackage(folder: Pick<AgentFolder, 'path' | 'root' | 'program'>, name: string): void {
  const { path, root, program } = folder;
  if (!/^[A-Za-z0-9][\w.-]*(?:[[<>=~! ;][^\r\n]*)?$/.test(name))
    throw new ConclaveError('bad_package', `"${name}" is not the name of a package.`);
  const { listed, source } = readPythonNeeds(root, join(root, 'agent.py'));
  const isPlain = basename(source ?? 'requirements.txt') === 'requirements.txt' && !hasHashes(listed);
  if (isPlain && !program && !isLinked(folder) && name === /^[\w.-]+/.exec(name)?.[0])
    addRequirement(root, name);
  else {
    editAgentConfig(path, ({ packages = [], ...config }) => ({
      ...config,
      packages: [...packages.filter((line) => !declares([line], name)), name],
    }));
  }
}
