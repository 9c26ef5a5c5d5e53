import '../system/require-node.ts';

export type { Finding } from './checks/report.ts';
export {
  ClientMerger,
  ClientTranslation,
  dna,
  type MergerOptions,
  type TranslationOptions,
} from './merger.ts';
export { runMerge } from './run-joined.ts';
export type { DnaList, MergeSource } from './sources.ts';
