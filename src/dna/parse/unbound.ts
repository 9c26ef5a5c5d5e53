import type { Language } from '../../model/agents/shape.ts';
import type { Import, Module } from './module.ts';
import { pythonBuiltins, summonerNames, typingNames } from './python-library.ts';
import type { Syntax } from './syntax.ts';

/** The names that a star import brings; undefined when there is no telling. */
export type StarNames = (star: Import) => Iterable<string> | undefined;

const libraryNames: StarNames = ({ module }) =>
  module === 'typing' ? typingNames : module === 'summoner.protocol' ? summonerNames : undefined;

const isJavaScriptGlobal = (name: string) =>
  name in globalThis || ['undefined', 'arguments', 'require', 'module', 'exports'].includes(name);

/** Each name that is used but that nothing defines, with its uses. */
export function unboundNames(
  language: Language,
  module: Module,
  ownNames?: StarNames,
): Map<string, Syntax[]> {
  const stars = module.imports
    .filter(({ names }) => names.includes('*'))
    .map((star) => ownNames?.(star) ?? libraryNames(star));
  if (stars.includes(undefined)) return new Map();
  const starred = new Set(stars.flatMap((names) => [...(names ?? [])]));
  const isGiven = (name: string) =>
    language === 'python' ? pythonBuiltins.has(name) : isJavaScriptGlobal(name);
  return Map.groupBy(
    module.references.filter(
      ({ text }) => !module.bindings.has(text) && !starred.has(text) && !isGiven(text),
    ),
    ({ text }) => text,
  );
}
