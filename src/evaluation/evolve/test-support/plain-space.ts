import { newPlan } from '../../../model/dna/plan.ts';
import type { Space } from '../../../model/evolve/space.ts';

/** A space with one base and no source behind it, whose other variables have these numbers of options. */
export function plainSpace(options: number[]): Space {
  const variables = [1, ...options].map((count, at): Space['variables'][number] => ({
    id: `gene${at}`,
    kind: at === 0 ? 'base' : 'model',
    label: `Gene ${at}`,
    varies: true,
    options: Array.from({ length: count }, (_, option) => ({ label: String(option), changes: [[]] })),
  }));
  return { bases: [{ name: 'Base', plan: newPlan('Base'), choices: variables.map(() => 0) }], variables };
}
