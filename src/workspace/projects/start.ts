import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ConclaveError } from '../../base/errors.ts';
import { type AgentKind, entryFiles } from '../../model/agents/agent.ts';
import type { AgentConfig } from '../../model/agents/config.ts';
import { clearEntry, isServed } from '../../model/agents/projects.ts';
import type { Served } from '../../model/agents/serving.ts';
import { actsWhenRun, findEntries, isPython, type Program, resolveEntry } from './entries.ts';
import { importedSources, usesRelay } from './imports.ts';
import { codeOf } from './manifests.ts';
import { resolveServed } from './served.ts';

interface Start {
  kind: AgentKind;
  entry?: string;
  program?: Program;
  served?: Served;
  staysOffRelay?: boolean;
}

/** An entry file that imports from outside its folder, where code that joins the relay may be. */
const REACHES_OUT = /\bsys\.path\b|\b(?:from|import)[ (]{0,2}['"](?:\.\.\/|\/|file:)/;

/** The `agent.ts`, `agent.py` or `dna.json` in `root`. */
export function runnerEntry(root: string): { kind: AgentKind; entry: string } | undefined {
  const [entry, kind] = Object.entries(entryFiles).find(([file]) => existsSync(join(root, file))) ?? [];
  return entry && kind ? { kind, entry } : undefined;
}

/** Whether `root` holds an agent that was written for Summoner or Conclave, under one of the usual names. */
export function holdsRelayAgent(root: string): boolean {
  const { kind, entry } = runnerEntry(root) ?? {};
  return entry !== undefined && (kind === 'dna' || usesRelay(join(root, entry), root));
}

/** How the code in `root` is started. Throws when that is not clear. */
export function readStart(root: string, config: AgentConfig): Start {
  if (config.command) return { kind: 'command' };
  if (config.serve !== undefined) return serving(root, config.serve);
  if (config.entry !== undefined) return startFrom(root, config.entry);
  const usual = runnerEntry(root);
  if (usual && (holdsRelayAgent(root) || REACHES_OUT.test(codeOf(join(root, usual.entry)))))
    return { ...usual, ...asServer(join(root, usual.entry)) };

  const entries = findEntries(root);
  const clear = clearEntry(entries);
  // This file may still join the relay through a library, so it runs on our runtime, which would report that.
  if (usual && !(clear && isOnlyModule(root, usual.entry, clear))) return { ...usual, staysOffRelay: true };
  if (clear) return isServed(clear) ? serving(root, clear) : startFrom(root, clear);
  if (entries.length === 0) {
    throw new ConclaveError(
      'no_entry',
      'This folder has no agent.ts, agent.py or dna.json. No other program was found in it.',
      {
        hint: 'Add one, or name an "entry" or a "command" in agent.json.',
      },
    );
  }
  const likely = entries.filter((each) => each.likely).map((each) => each.entry);
  throw new ConclaveError('unclear_entry', `Choose what starts it: ${likely.join(', ')}.`, {
    hint: 'Choose in the app, or with `conclave config NAME --entry ENTRY`.',
    retry: 'after_user_action',
  });
}

/** Whether an `agent.py` or `agent.ts` only defines things for `entry`. Any other is its folder's program. */
function isOnlyModule(root: string, file: string, entry: string): boolean {
  if (entry === file || actsWhenRun(codeOf(join(root, file)))) return false;
  if (isServed(entry)) return true;
  const program = resolveEntry(root, entry).file;
  if (program === undefined || program === join(root, file)) return false;
  return importedSources([program], root).has(join(root, file));
}

/** A script that runs Summoner's server is a relay, and so joins none. */
function asServer(file: string): Pick<Start, 'staysOffRelay'> {
  return /^from +summoner\.server\b/m.test(codeOf(file)) ? { staysOffRelay: true } : {};
}

function serving(root: string, target: string): Start {
  const served = resolveServed(root, target);
  return { kind: served.file.endsWith('.py') ? 'python' : 'typescript', entry: served.file, served };
}

function startFrom(root: string, entry: string): Start {
  const program = resolveEntry(root, entry);
  const isFile = program.type === 'python_file' || program.type === 'node_file';
  if (isFile && usesRelay(program.file, root))
    return { kind: isPython(program) ? 'python' : 'typescript', entry, ...asServer(program.file) };
  return { kind: 'project', entry, program, staysOffRelay: true };
}
