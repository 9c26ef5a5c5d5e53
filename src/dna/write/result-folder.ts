import { chmodSync, existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { agentConfigVersion } from '../../model/agents/config.ts';
import { readAgentConfig } from '../../workspace/agents/config.ts';
import { storedHistory } from '../format.ts';
import { CONFIG_FILE, type Files, type Genome, type StrandDna, settingsOf, sortedByKey } from '../genome.ts';
import { isMergedFolder, strandFolder } from '../manifest.ts';
import { COPY_LINEAGE_FILE, LINEAGE_VERSION } from '../read/lineage.ts';
import { jsonText, mergedFolder } from './merged-folder.ts';
import { asSaved, savedBytes } from './saved-text.ts';

/** The strand of a result that needs no merge around it to run. */
export function loneStrand({ strands, wiring }: Genome): StrandDna | undefined {
  return strands.length === 1 && Object.keys(wiring.hook_order).length === 0 ? strands[0] : undefined;
}

/**
 * The files of a new agent. One strand is an ordinary project again, which runs wherever its parent did. `root` is
 * the folder of that parent's code, if it is at hand: each file is then encoded as it is there.
 */
export function resultFolder(genome: Genome, root?: string): Files {
  const strand = loneStrand(genome);
  if (!strand) return mergedFolder(genome);
  const home = root && isMergedFolder(root) ? join(root, strandFolder(strand.name)) : root;
  const files = new Map(
    genome.config === undefined ? [] : [[CONFIG_FILE, genome.config as string | Uint8Array]],
  );
  for (const [path, content] of strand.files) {
    const saved = home && typeof content === 'string' ? savedBytes(join(home, path)) : undefined;
    files.set(path, typeof content === 'string' ? asSaved(path, content, saved) : content);
  }
  const config = agentConfigOf(strand, home);
  if (config) files.set('agent.json', config);
  const { origin, ancestor } = strand;
  const lineage = { version: LINEAGE_VERSION, origin, ancestor: Object.fromEntries(sortedByKey(ancestor)) };
  files.set(COPY_LINEAGE_FILE, jsonText({ ...lineage, history: storedHistory(strand) }));
  return new Map(sortedByKey(files));
}

/** The strand's `agent.json`, which is its parent's own file for as long as that says the same. */
function agentConfigOf(strand: StrandDna, home: string | undefined): string | Uint8Array | undefined {
  const { version: _, ...saved } = home ? readAgentConfig(home) : {};
  const fields = {
    ...(saved.description && { description: saved.description }),
    ...strand.start,
    ...settingsOf(strand),
  };
  if (home && isDeepStrictEqual(fields, saved)) return savedBytes(join(home, 'agent.json'));
  return Object.keys(fields).length > 0 ? jsonText({ version: agentConfigVersion, ...fields }) : undefined;
}

/** Lets the files in `folder` be run that can be run in `root`, since DNA does not record that. */
export function copyRunPermissions(root: string, folder: string, files: Files): void {
  for (const path of files.keys()) {
    const mode = existsSync(join(root, path)) ? statSync(join(root, path)).mode : 0;
    if (mode & 0o100) chmodSync(join(folder, path), mode & 0o777);
  }
}
