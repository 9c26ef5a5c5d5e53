import { ConclaveError } from '../../base/errors.ts';
import { isRecord } from '../../base/json.ts';
import { languageOf, type StrandDna } from '../../dna/genome.ts';
import { analyse } from '../../dna/read/analyse.ts';
import { pythonLiteral } from '../../dna/summoner/literals.ts';

const REGISTRY = 'conclave.rebound';

function isJson(value: unknown, depth = 0): boolean {
  if (depth > 100) return false;
  if (Array.isArray(value)) return value.every((item) => isJson(item, depth + 1));
  if (isRecord(value))
    return Object.getPrototypeOf(value) === Object.prototype && isJson(Object.values(value), depth);
  return value === null || typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value);
}

/** Lets modules that load in this process reach `values` themselves, through `expression`, until it is disposed. */
export function exposeValues(values: Record<string, unknown>): { expression: string } & Disposable {
  const holder = globalThis as Record<symbol, Map<string, unknown> | undefined>;
  const registry = holder[Symbol.for(REGISTRY)] ?? new Map();
  holder[Symbol.for(REGISTRY)] = registry;
  const key = crypto.randomUUID();
  registry.set(key, values);
  return {
    expression: `globalThis[Symbol.for('${REGISTRY}')].get('${key}')`,
    [Symbol.dispose]: () => registry.delete(key),
  };
}

function usedBy(strand: StrandDna, values: Record<string, unknown>): [string, unknown][] {
  const used = new Set(
    analyse(strand).code.flatMap(({ module }) => module.references.map(({ text }) => text)),
  );
  return Object.entries(values).filter(([name]) => used.has(name));
}

/** Whether a copy of `value` cannot be told from the original. */
const isPlain = (value: unknown) => value === null || (typeof value !== 'object' && isJson(value));

/** Whether a strand is given an object or a function itself, which keeps it in this process. */
export function sharesObjects(strand: StrandDna, values: Record<string, unknown>): boolean {
  return (
    languageOf(strand.entry) === 'typescript' && usedBy(strand, values).some(([, value]) => !isPlain(value))
  );
}

/**
 * The bindings that give a strand those of `values` that it uses. With `exposed`, the expression that
 * `exposeValues` gave, the strand is about to run, and TypeScript gets the objects themselves. Without it, the
 * strand is being exported, and only JSON can be written down.
 */
export function bindingsFor(
  strand: StrandDna,
  values: Record<string, unknown>,
  exposed?: string,
): Record<string, string> {
  const python = languageOf(strand.entry) === 'python';
  const bindings = usedBy(strand, values).flatMap(([name, value]) => {
    if (exposed && !python && !isPlain(value)) return [[name, `${exposed}.${name}`]];
    if (isJson(value)) return [[name, python ? pythonLiteral(value) : JSON.stringify(value)]];
    if (!exposed) return [];
    throw new ConclaveError(
      'bad_rebind',
      `The Python strand ${strand.name} uses ${name}, whose value is not JSON.`,
      {
        hint: "Only JSON crosses languages. Define it in the strand's source.",
      },
    );
  });
  return Object.fromEntries(bindings);
}
