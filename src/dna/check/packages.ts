import { isBuiltin } from 'node:module';
import { posix } from 'node:path';
import { readJson } from '../../base/node/files.ts';
import { resourcePath } from '../../base/node/paths.ts';
import { bundledPackages } from '../../workspace/agents/requirements.ts';
import { decodedText, languageOf, type StrandDna } from '../genome.ts';
import type { MergedStrand } from '../merge/merge.ts';
import type { Import } from '../parse/module.ts';
import { pythonStandardModules } from '../parse/python-library.ts';
import { inside } from '../parse/syntax.ts';
import { type AnalysedFile, localFiles } from '../read/analyse.ts';
import { INCLUDING_LINE } from '../read/outside-requirements.ts';
import { dependenciesOf, strandRequirements } from '../requirements.ts';
import { type CheckResult, fix, listed, placeOf } from './finding.ts';

/** Modules whose package has another name. */
const DISTRIBUTIONS = new Map(
  Object.entries(readJson(resourcePath('python', 'packages.json')) as Record<string, string>),
);
/** Every agent can import these without requiring them. */
const PROVIDED = { python: ['summoner', ...bundledPackages.keys()], typescript: ['conclave', 'zod'] };

/** The package that an import needs; undefined for the standard library and the strand's own files. */
export function packageOf(
  each: Pick<Import, 'module' | 'names'>,
  file: AnalysedFile,
  { files }: StrandDna,
): string | undefined {
  const { module } = each;
  if (/^[./#]/.test(module) || localFiles(each, file.path, files).length > 0) return undefined;
  if (!file.path.endsWith('.py')) {
    return isBuiltin(module) ? undefined : module.split('/', module.startsWith('@') ? 2 : 1).join('/');
  }
  const [top = ''] = module.split('.');
  const own = [...files.keys()].some((path) => path.startsWith(`${top}/`) || path.endsWith(`/${top}.py`));
  return own || pythonStandardModules.has(top) ? undefined : top;
}

/** Whether an import names one of the strand's own modules, and that module is not among its files. */
function isMissingModule(each: Import, { path }: AnalysedFile, { files }: StrandDna): boolean {
  const found = localFiles(each, path, files);
  if (/^[./]/.test(each.module)) return found.length === 0;
  const parts = each.module.split('.');
  const stem = parts.join('/');
  // `app.logs` is the strand's own if `app` is a package of the strand.
  if (parts.length < 2 || !found.includes(`${parts[0]}/__init__.py`)) return false;
  return (
    !files.has(`${stem}.py`) &&
    ![...files.keys()].some((other) => other.startsWith(`${stem}/`) || other.startsWith(`${stem}.`))
  );
}

/** The local files and folders that a strand's requirements name, each with the file that names it. */
function requiredPaths({ entry, files }: StrandDna): { named: string; file: string }[] {
  if (languageOf(entry) === 'typescript') {
    return Object.values(dependenciesOf(files)).flatMap((range) => {
      const named = /^(?:file:|link:|(?=\.\.?\/))(.*)/.exec(String(range))?.[1];
      return named ? [{ named, file: 'package.json' }] : [];
    });
  }
  const lists = new Set(['requirements.txt']);
  const paths: { named: string; file: string }[] = [];
  for (const file of lists) {
    const text = decodedText(files, file) ?? '';
    for (const [, , named = ''] of text.matchAll(INCLUDING_LINE)) {
      if (named.includes('://')) continue;
      paths.push({ named, file });
      lists.add(posix.join(posix.dirname(file), named));
    }
    for (const [, named = ''] of text.matchAll(LOCAL_PACKAGE)) paths.push({ named, file });
  }
  return paths;
}

/** A line that installs from a relative path, such as `-e ../shared` or `--find-links ../wheels`. */
const LOCAL_PACKAGE = /^[ \t]*(?:(?:-e|--editable|-f|--find-links)[ \t=]*)?(\.\.?\/[^\s[;#]*)/gm;

export function requirementsOutside({ name, analysis: { source } }: MergedStrand): CheckResult[] {
  const paths = [...source.files.keys()];
  return requiredPaths(source).flatMap(({ named, file }): CheckResult[] => {
    const path = posix.join(posix.dirname(file), named).replace(/\/$/, '');
    if (path === '.' || paths.some((each) => each === path || each.startsWith(`${path}/`))) return [];
    return [
      {
        kind: 'missing_requirement',
        subject: `${name}:${file}:${named}`,
        title: `${name} installs from ${named}, which is not among its files`,
        consequence: "Its packages cannot be installed elsewhere until that is inside the agent's folder.",
        strands: [name],
        genes: [],
        where: placeOf(name, { path: file }, undefined),
        fixes: [],
      },
    ];
  });
}

const plain = (name: string) => name.toLowerCase().replace(/[-_.]+/g, '-');

const packageIn = (line: string) => plain(/^@?[\w./-]+/.exec(line)?.[0] ?? '');

/** The strand's requirement that provides a module or a package. */
function lineFor(wanted: string, strand: StrandDna): string | undefined {
  const lines = strandRequirements(strand);
  // A package is often its module's name with a prefix or a suffix, as python-dotenv is.
  const isNamedAfter = (line: string) =>
    languageOf(strand.entry) === 'python' && `-${packageIn(line)}-`.includes(`-${plain(wanted)}-`);
  return lines.find((line) => packageIn(line) === plain(wanted)) ?? lines.find(isNamedAfter);
}

/** Packages that agents import without requiring them, each with the packages that bring it along. */
const BROUGHT_ALONG: [RegExp, RegExp][] = [
  [
    /^(pydantic|httpx|anyio|typing-extensions)$/,
    /^(openai|anthropic|pydantic-ai|langchain|langgraph|crewai|google-adk)/,
  ],
  [/^langchain-core$/, /^lang(chain|graph)/],
  [/^langgraph$/, /^langchain$/],
  [/^openai$/, /^(pydantic-ai|crewai)/],
];

function isBroughtAlong(wanted: string, strand: StrandDna): boolean {
  const brings = BROUGHT_ALONG.find(([brought]) => brought.test(plain(wanted)))?.[1];
  return strandRequirements(strand).some((line) => brings?.test(packageIn(line)));
}

/**
 * The requirements that give some of a strand's code its modules elsewhere. No name is guessed, since a guess may be
 * a stranger's package: if it is not known what provides a module, all the strand's requirements are needed.
 */
export function requirementsFor(modules: string[], strand: StrandDna): string[] {
  const lines = modules.flatMap((module) => {
    const name = (languageOf(strand.entry) === 'python' && DISTRIBUTIONS.get(module)) || module;
    const line = lineFor(name, strand) ?? lineFor(module, strand);
    if (line && packageIn(line) === plain(name)) return line;
    const isKnown =
      name !== module ||
      bundledPackages.has(module) ||
      BROUGHT_ALONG.some(([brought]) => brought.test(plain(name)));
    if (isKnown) return name.replaceAll('_', '-');
    return line ?? (PROVIDED[languageOf(strand.entry)].includes(module) ? [] : strandRequirements(strand));
  });
  return [...new Set(lines)];
}

/** Those of `requirements` whose package the strand does not have in any version. */
export const lacking = (requirements: string[], strand: StrandDna): string[] =>
  requirements.filter((line) => {
    const name = packageIn(line);
    return (
      !strandRequirements(strand).some((own) => packageIn(own) === name) && !isBroughtAlong(name, strand)
    );
  });

export function missingRequirements({
  name,
  analysis: { code, source, shape },
}: MergedStrand): CheckResult[] {
  const isDeclared = (wanted: string) =>
    lineFor(wanted, source) !== undefined || isBroughtAlong(wanted, source);
  const found = code.flatMap((file) =>
    file.module.imports
      .filter(
        ({ statement }) =>
          !inside(statement, 'try_statement') &&
          !/TYPE_CHECKING/.test(inside(statement, 'if_statement')?.children[0]?.text ?? ''),
      )
      .flatMap((each): CheckResult[] => {
        const common = {
          kind: 'missing_requirement' as const,
          strands: [name],
          genes: [],
          where: placeOf(name, file, each.statement.line),
        };
        if (isMissingModule(each, file, source)) {
          const title = `${name} imports ${each.module}, which is not among its files`;
          const consequence = 'The strand will not load until that file is inside its folder.';
          return [{ ...common, subject: `${name}:${each.module}`, title, consequence, fixes: [] }];
        }
        const module = packageOf(each, file, source);
        if (!module || PROVIDED[shape.language].includes(module)) return [];
        const value = (shape.language === 'python' && DISTRIBUTIONS.get(module)) || module;
        if (isDeclared(value) || isDeclared(module)) return [];
        const change = { type: 'addRequirement' as const, strand: name, value };
        return [
          {
            ...common,
            subject: `${name}:${module}`,
            title: `${name} imports ${module}, but does not require it`,
            consequence: 'The import fails wherever that package is not installed.',
            fixes: [
              fix(`Require ${value}`, change),
              fix('Require another package', change, { label: 'Requirement', initial: value }),
            ],
          },
        ];
      }),
  );
  return [...new Map(found.map((each) => [each.subject, each])).values()];
}

/** The lock files whose managers refuse to install once their manifest names a package that they lack. */
const STRICT_LOCKS = ['pnpm-lock.yaml', 'yarn.lock', 'bun.lock', 'poetry.lock'];

export function outdatedLock({ name, llm: { parent, result } }: MergedStrand): CheckResult[] {
  const lock = STRICT_LOCKS.find((file) => result.files.has(file));
  const added = lock ? lacking(strandRequirements(result), parent) : [];
  if (!lock || added.length === 0) return [];
  return [
    {
      kind: 'missing_requirement',
      subject: `${name}:${lock}`,
      title: `${name} now requires ${listed(added)}, which ${lock} does not have`,
      consequence: 'Its packages cannot be installed until you update that file with its package manager.',
      strands: [name],
      genes: [],
      where: placeOf(name, { path: lock }, undefined),
      fixes: [],
    },
  ];
}
