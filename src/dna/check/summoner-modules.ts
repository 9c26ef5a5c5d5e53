import { existsSync } from 'node:fs';
import { resourcePath } from '../../base/node/paths.ts';
import type { MergedStrand } from '../merge/merge.ts';
import type { Import } from '../parse/module.ts';
import { inside } from '../parse/syntax.ts';
import { type CheckResult, placeOf } from './finding.ts';

function isProvided(module: string): boolean {
  const path = resourcePath('python', ...module.split('.'));
  return existsSync(path) || existsSync(`${path}.py`);
}

/** `from summoner import visionary` names a module too, since the package itself has no public names. */
const modulesOf = ({ module, names }: Import): string[] =>
  module === 'summoner'
    ? names.filter((name) => /^[a-z]\w*$/.test(name)).map((name) => `summoner.${name}`)
    : [module];

/** Imports of the parts of Summoner's SDK that our package lacks, and that the strand has no copy of. */
export function missingSummonerModules({ name, analysis: { code, source } }: MergedStrand): CheckResult[] {
  const paths = [...source.files.keys()];
  const found = code
    .filter(({ path }) => path.endsWith('.py'))
    .flatMap((file) =>
      file.module.imports
        .filter(({ statement }) => !inside(statement, 'try_statement'))
        .flatMap((each) =>
          modulesOf(each).map((module) => ({ module, where: placeOf(name, file, each.statement.line) })),
        ),
    )
    .flatMap(({ module, where }): CheckResult[] => {
      if (!module.startsWith('summoner.') || isProvided(module)) return [];
      const extension = /^summoner\.(aurora\.identity\b|\w+)/.exec(module)?.[1] ?? '';
      const folder = extension.replace('.', '/');
      const isExtension = !isProvided(`summoner.${extension}`);
      const hasCopy = ['tooling', 'summoner-sdk/summoner'].some((home) =>
        paths.includes(`${home}/${folder}/__init__.py`),
      );
      if (isExtension && hasCopy) return [];
      return [
        {
          kind: 'missing_requirement',
          subject: `${name}:${module}`,
          title: `${name} imports ${module}, which Conclave's summoner package does not have`,
          consequence: isExtension
            ? `It loads only from your own copy of that extension, which is not in the agent's tooling/${folder} but may be above its folder or among its packages.`
            : "It runs only on Summoner's own SDK.",
          strands: [name],
          genes: [],
          where,
          fixes: [],
        },
      ];
    });
  return [...new Map(found.map((each) => [each.subject, each])).values()];
}
