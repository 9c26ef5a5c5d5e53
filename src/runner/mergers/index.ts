import '../../base/node/require-node.ts';

export type { Finding } from '../../dna/check/report.ts';
export { runMerge } from '../run-strands.ts';
export {
  ClientMerger,
  ClientTranslation,
  dna,
  type MergerOptions,
  type TranslationOptions,
} from './merger.ts';
export type { DnaList, MergeSource } from './sources.ts';
