import type { Feature } from './feature.ts';

const found = import.meta.glob<Feature>('../features/*/index.tsx', { eager: true, import: 'feature' });
export const features: Feature[] = Object.values(found);

type Slot = Exclude<keyof Feature, 'start' | 'search' | 'services'>;
type Item<S extends Slot> = NonNullable<Feature[S]>[number];

/** What all features put in one slot, in order. */
export function contributionsTo<S extends Slot>(slot: S): Item<S>[] {
  const order = (item: Item<S>) => ('order' in item ? item.order : 0);
  return features.flatMap((feature): Item<S>[] => feature[slot] ?? []).sort((a, b) => order(a) - order(b));
}
