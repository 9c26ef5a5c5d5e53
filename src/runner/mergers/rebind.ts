import { ConclaveError } from '../../base/errors.ts';
import { isRecord } from '../../base/json.ts';
import { languageOf, type StrandSource } from '../../dna/genome.ts';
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

/** Lets modules that load in this process reach `values` themselves, not copies. */
export function lend(values: Record<string, unknown>): { expression: string } & Disposable {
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

/**
 * The bindings that give a strand those of `values` that it uses. With `lent`, the strand is about to run, and
 * TypeScript gets the very objects. Without, it is being exported, and only JSON can be written down.
 */
export function bindingsFor(
  strand: StrandSource,
  values: Record<string, unknown>,
  lent?: string,
): Record<string, string> {
  const used = new Set(
    analyse(strand).code.flatMap(({ module }) => module.references.map(({ text }) => text)),
  );
  const python = languageOf(strand.entry) === 'python';
  const bindings = Object.entries(values).flatMap(([name, value]) => {
    if (!used.has(name)) return [];
    if (lent && !python) return [[name, `${lent}.${name}`]];
    if (isJson(value)) return [[name, python ? pythonLiteral(value) : JSON.stringify(value)]];
    if (!lent) return [];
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
