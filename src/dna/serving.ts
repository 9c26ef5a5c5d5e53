// A served strand has one `answer` gene, in a file that is made from its settings and is no part of its own source.

import { servingEntry } from '../model/agents/serving.ts';
import type { StrandDna } from './genome.ts';

/** The file that a served strand starts from, by its path in the strand's folder. Undefined for any other strand. */
export function servingFileOf({ name, entry, start }: Pick<StrandDna, 'name' | 'entry' | 'start'>) {
  const object = start?.serve?.trim().split(':').at(-1);
  return object ? servingEntry(name, { file: entry, name: object }) : undefined;
}
