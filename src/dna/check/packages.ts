import { isBuiltin } from 'node:module';
import { readJson } from '../../base/node/files.ts';
import { resourcePath } from '../../base/node/paths.ts';
import { bundledPackages } from '../../workspace/agents/requirements.ts';
import type { StrandSource } from '../genome.ts';
import type { MergedStrand } from '../merge/merge.ts';
import type { Import } from '../parse/module.ts';
import { pythonStandardModules } from '../parse/python-library.ts';
import { inside } from '../parse/syntax.ts';
import { localFiles, type SourceFile } from '../read/analyse.ts';
import { requirementsOf } from '../requirements.ts';
import { type CheckResult, fix, placeOf } from './finding.ts';

/** Modules whose package has another name. */
const DISTRIBUTIONS = new Map(
  Object.entries(readJson(resourcePath('python', 'packages.json')) as Record<string, string>),
);
/** Every agent has these without asking. */
const PROVIDED = { python: ['summoner', ...bundledPackages.keys()], typescript: ['conclave', 'zod'] };

/** The package that an import needs; undefined for the standard library and the strand's own files. */
export function packageOf(each: Import, file: SourceFile, { files }: StrandSource): string | undefined {
  const { module } = each;
  if (/^[./#]/.test(module) || localFiles(each, file.path, files).length > 0) return undefined;
  if (!file.path.endsWith('.py')) {
    return isBuiltin(module) ? undefined : module.split('/', module.startsWith('@') ? 2 : 1).join('/');
  }
  const [top = ''] = module.split('.');
  const own = [...files.keys()].some((path) => path.startsWith(`${top}/`) || path.endsWith(`/${top}.py`));
  return own || pythonStandardModules.has(top) ? undefined : top;
}

const plain = (name: string) => name.toLowerCase().replace(/[-_.]+/g, '-');

export function missingRequirements({
  name,
  analysis: { code, source, shape },
}: MergedStrand): CheckResult[] {
  const declared = requirementsOf(source).map((line) => plain(/^@?[\w./-]+/.exec(line)?.[0] ?? ''));
  // A package is often its module's name with a prefix or a suffix, as python-dotenv is.
  const isDeclared = (wanted: string) =>
    declared.some(
      (each) =>
        each === plain(wanted) || (shape.language === 'python' && `-${each}-`.includes(`-${plain(wanted)}-`)),
    );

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
        if (/^[./]/.test(each.module) && localFiles(each, file.path, source.files).length === 0) {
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
