import { statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { ConclaveError } from '../../base/errors.ts';
import { isRecord } from '../../base/json.ts';
import { strandOf } from '../../client/define/agent.ts';
import type { Agent } from '../../client/define/types.ts';
import type { Strand } from '../../client/strand.ts';
import type { Genome } from '../../dna/genome.ts';
import { strandFolder } from '../../dna/manifest.ts';
import { readDocument } from '../../dna/read/document.ts';
import { readSource } from '../../dna/read/source.ts';
import type { RebuildOptions } from '../../dna/summoner/rebuild.ts';
import { extractedGenome, liveGenome } from './live.ts';

/** DNA, parsed: Summoner's entries, and ours last. */
export type DnaList = readonly Record<string, unknown>[];

/** What `createAgent` returned. */
export type LiveAgent = Pick<Agent, 'name' | 'run' | 'quit'>;

/**
 * A live agent, DNA as a list, or the path of a DNA file or an agent's folder. A wrapper adds `varName`: the
 * name by which handlers that carry no module know their client.
 */
export type MergeSource =
  | LiveAgent
  | DnaList
  | string
  | (({ client: LiveAgent } | { dnaList: DnaList } | { dnaPath: string }) & { varName?: string });

export interface OpenSource {
  /** What is merged. For a live agent it only stands in for `live`, which is what runs. */
  genome: Genome;
  live?: Strand;
  /** For an agent's folder: for each of its strands, the folders whose `.env` files it runs with. */
  envFolders?: string[][];
  /** What is exported. */
  whole(): Genome;
}

export function openSource(source: MergeSource, index: number, given: RebuildOptions): OpenSource {
  const label = `Source ${index + 1}`;
  const wrapper: Record<string, unknown> = isRecord(source) ? source : {};
  const inner = wrapper.client ?? wrapper.dnaList ?? wrapper.dnaPath ?? source;
  const varName = typeof wrapper.varName === 'string' ? wrapper.varName : given.varName;
  const fixed = (genome: Genome) => ({ genome, whole: () => genome });
  const fromText = (text: string) =>
    fixed(
      readDocument(text, {
        ...given,
        varName,
        file: label,
        from: { kind: 'file', name: `Source${index + 1}` },
      }),
    );

  if (typeof inner === 'string') {
    if (/^\s*\[\s*\{/.test(inner)) return fromText(inner);
    const genome = readSource(inner, { ...given, varName });
    if (!statSync(inner).isDirectory()) return fixed(genome);
    const folder = resolve(inner);
    return {
      ...fixed(genome),
      envFolders: genome.strands.map(({ name }) => [folder, join(folder, strandFolder(name))]),
    };
  }
  if (Array.isArray(inner)) return fromText(JSON.stringify(inner));
  if (isRecord(inner) && typeof inner.dna === 'function') return fromText(JSON.stringify(inner.dna()));
  if (isRecord(inner) && typeof inner.run === 'function') {
    const live = strandOf(inner as LiveAgent);
    return { genome: extractedGenome(live, varName), live, whole: () => liveGenome(live, varName) };
  }
  throw new ConclaveError('bad_source', `${label} is not an agent, a DNA list or a path.`, {
    hint: 'A wrapper has one of client, dnaList and dnaPath.',
  });
}
