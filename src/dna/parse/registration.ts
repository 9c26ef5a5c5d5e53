import { ActionSchema, type GeneShape } from '../../model/agents/shape.ts';
import type { OptionName, Registration } from './module.ts';
import type { Names } from './scope.ts';
import { contains, lastName, type Syntax, topStatement } from './syntax.ts';
import { type Constants, elements, evaluate, resolve, stringValue } from './values.ts';

/** Finds the function that a registration names. */
export function handlerByName(
  argument: Syntax,
  { bindings, referencesTo }: Names,
): Pick<Registration, 'name' | 'handler' | 'definition'> {
  const name = lastName(argument) ?? '';
  const [binding] = argument.type === 'identifier' ? (bindings.get(name) ?? []) : [];
  const statement = binding && topStatement(binding);
  if (!statement || statement.type.startsWith('import') || contains(statement, argument)) return { name };
  const shared =
    statement.type === 'export_statement' ||
    referencesTo.get(name)?.some((use) => use !== argument && !contains(statement, use));
  return { name, handler: statement, definition: shared ? undefined : statement };
}

/** Whether a registration's route is only known at run time, as in a loop. */
export function hasComputedRoute({ kind, options }: Registration, constants: Constants): boolean {
  const routed = kind === 'receiver' || kind === 'sender';
  return routed && stringValue(options.get('route'), constants) === undefined;
}

/** Options at their default are left out, as a running agent reports them. */
export function geneShape(
  { kind, name, options, call }: Registration,
  id: string,
  file: string,
  constants: Constants,
): GeneShape {
  const value = (option: OptionName) => evaluate(options.get(option), constants);
  const word = (node: Syntax | undefined) =>
    stringValue(node, constants) ?? lastName(resolve(node, constants)) ?? '';
  const words = (option: OptionName) => elements(options.get(option), constants)?.map(word) ?? [];
  const code = (option: OptionName) => (value(option) === null ? undefined : options.get(option)?.text);

  const base = { id, name, source: { file, line: call.line } };
  const route = (stringValue(options.get('route'), constants) ?? code('route') ?? '').trim();
  const priority = [value('priority') ?? []].flat().filter((part): part is number => Number.isInteger(part));
  if (kind === 'upload' || kind === 'download') return { ...base, kind };
  if (kind === 'answer') {
    const concurrency = value('concurrency');
    const limit = Number.isInteger(concurrency) &&
      Number(concurrency) > 0 && { concurrency: Number(concurrency) };
    return { ...base, kind, ...(code('schema') && { schema: true }), ...limit };
  }
  if (kind === 'receiver') return { ...base, kind, route, priority };
  if (kind === 'hook') {
    const direction = word(options.get('direction')).toLowerCase() === 'send' ? 'send' : 'receive';
    return { ...base, kind, direction, priority };
  }

  const actions = words('onActions').map((action) => action.toLowerCase());
  const onTriggers = words('onTriggers').sort();
  const [every, dataMode, runWhile] = [value('every'), value('dataMode'), value('runWhile')];
  const sender = {
    multi: value('multi') === true || undefined,
    onActions:
      actions.length > 0 ? ActionSchema.options.filter((action) => actions.includes(action)) : undefined,
    onTriggers: onTriggers.length > 0 ? onTriggers : undefined,
    useData: value('useData') === true || undefined,
    dataMode: dataMode === 'live' || dataMode === 'snapshot' ? dataMode : undefined,
    every: typeof every === 'number' ? every : undefined,
    runWhile: typeof runWhile === 'boolean' ? runWhile : code('runWhile'),
    whenData: code('whenData'),
  };
  const given = Object.entries(sender).filter(([, option]) => option !== undefined);
  return { ...base, kind, route, ...Object.fromEntries(given) };
}
