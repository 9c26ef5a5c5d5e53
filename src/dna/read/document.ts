import { getLocation } from 'jsonc-parser';
import type { z } from 'zod';
import { ConclaveError } from '../../base/errors.ts';
import { isRecord, type Json } from '../../base/json.ts';
import { defaultLimits, type Limits } from '../../base/limits.ts';
import { decodeText, findTooDeep, parseJson } from '../../base/text.ts';
import { describeIssues } from '../../base/validate.ts';
import type { Origin } from '../../model/dna/views.ts';
import {
  BareEntry,
  ConclaveEntry,
  DNA_VERSION,
  emptyContext,
  HANDLER_TYPES,
  HandlerEntry,
  historyFrom,
  PythonContext,
} from '../format.ts';
import { type Files, fingerprints, type Genome, type StrandDna, Wiring } from '../genome.ts';
import { globalsReader, NAN } from '../summoner/literals.ts';
import { type RebuildOptions, rebuildGenome } from '../summoner/rebuild.ts';
import { asContent } from './files.ts';

export interface DocumentOptions extends RebuildOptions {
  /** The name by which errors refer to the document. */
  file: string;
  /** Names the agent and its strand's origin, when the DNA does not. */
  from: Omit<Origin, 'strand'>;
  limits?: Limits;
}

/** Reads DNA, ours or Summoner's. It runs nothing and writes nothing. */
export function readDocument(data: Uint8Array | string, options: DocumentOptions): Genome {
  const { file, limits = defaultLimits } = options;
  const bytes = typeof data === 'string' ? Buffer.from(data) : data;
  if (bytes.length > limits.dnaBytes) {
    throw new ConclaveError(
      'too_large',
      `The DNA has ${bytes.length} bytes; the limit is ${limits.dnaBytes}.`,
      {
        where: { file },
        hint: 'Check that it is the right file, or raise the limit dnaBytes.',
      },
    );
  }
  const text = withFiniteNumbers(decodeText(bytes, file));
  const entries = parseEntries(text, file, limits.jsonDepth);
  const check = <T>(schema: z.ZodType<T>, index: number) => checked(schema, entries, index, file);
  const indexes = (...types: string[]) =>
    entries.flatMap((entry, index) => (types.includes(String(entry.type)) ? [index] : []));

  const [ours] = indexes('__conclave__');
  const version = ours === undefined ? undefined : entries[ours]?.version;
  if (ours !== undefined && typeof version === 'number' && version > DNA_VERSION) {
    const message = `version: This is version ${version}; this Conclave reads up to ${DNA_VERSION}.`;
    throw refusal('newer_format', entries, ours, message, file, 'Update Conclave.');
  }
  const handlers = indexes(...HANDLER_TYPES).map((index) => check(HandlerEntry, index));
  if (ours !== undefined && !isBare(entries[ours]))
    return fromConclaveEntry(check(ConclaveEntry, ours), options);

  if (handlers.length === 0) {
    throw new ConclaveError('bad_dna', 'This DNA has no handlers.', {
      where: { file },
      hint: 'Export it again, once the agent has registered them.',
    });
  }
  const [header] = indexes('__context__');
  const context = header === undefined ? emptyContext() : check(PythonContext, header);
  const listed = ours === undefined ? undefined : check(BareEntry, ours);
  const name = listed?.name ?? options.from.name.replace(/(_dna)?\.json$/i, '');
  const described = listed?.strands ?? [{ name, language: 'python' as const }];
  const stray = handlers.findIndex(
    ({ strand }) => listed && strand && !described.some((each) => each.name === strand),
  );
  if (stray !== -1) {
    throw refusal(
      'bad_dna',
      entries,
      indexes(...HANDLER_TYPES)[stray] ?? 0,
      'strand: There is no such strand.',
      file,
    );
  }
  const globalsAt = globalsReader(text);
  const strands = described.map((strand, index) => ({
    ...strand,
    context: strand.context ?? context,
    globals: globalsAt(strand.context ? [ours ?? -1, 'strands', index, 'context'] : [header ?? -1]),
    handlers: handlers.filter((handler) =>
      listed && handler.strand ? handler.strand === strand.name : index === 0,
    ),
  }));
  const genome = rebuildGenome(name, strands, listed?.fuses ?? [], options);
  // Summoner skips a type that it does not know. The user is told when that would lose a handler.
  const leftOut = entries.flatMap(({ type, source }, index) => {
    if (source === undefined || HANDLER_TYPES.includes(String(type))) return [];
    const reason = `Its type, ${JSON.stringify(type)}, is not a handler's.`;
    return { strand: genome.strands[0]?.name ?? name, path: `entry ${index + 1}`, reason };
  });
  return { ...genome, leftOut };
}

function isBare(entry: Entry | undefined): boolean {
  const strands = Array.isArray(entry?.strands) ? entry.strands : [];
  return (
    strands.length > 0 &&
    strands.every((strand) => isRecord(strand) && !('files' in strand || 'entry' in strand))
  );
}

/** Python writes NaN and the infinities as bare words, which are not JSON. This puts numbers in their place. */
function withFiniteNumbers(text: string): string {
  if (!/[\s:,[]-?(NaN|Infinity)\s*[,\]}]/.test(text)) return text;
  return text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"?|NaN|Infinity/g, (token) =>
    token === 'NaN' ? NAN : token === 'Infinity' ? '1e999' : token,
  );
}

type Entry = Record<string, unknown>;

function parseEntries(text: string, file: string, maxDepth: number): Entry[] {
  let json: Json;
  try {
    json = parseJson(text, file, maxDepth);
  } catch (error) {
    if (!(error instanceof ConclaveError)) throw error;
    throw withEntry(error, text, maxDepth);
  }
  const odd = Array.isArray(json)
    ? json.findIndex((entry) => !isRecord(entry) || typeof entry.type !== 'string')
    : -1;
  if (Array.isArray(json) && odd === -1) return json as Entry[];
  const message =
    odd === -1
      ? 'This is not DNA, which is a JSON array.'
      : `Entry ${odd + 1}, type: Every entry is an object with a type.`;
  throw new ConclaveError('bad_dna', message, {
    where: { file },
    hint: 'Make DNA with `conclave dna export`.',
  });
}

/** Adds the entry and the field in which the JSON breaks. */
function withEntry(error: ConclaveError, text: string, maxDepth: number): ConclaveError {
  const { code, cause, info } = error;
  const position = /position (\d+)/.exec(String(cause))?.[1];
  const ended = /end of JSON/.test(String(cause)) ? text.length : undefined;
  const offset = code === 'too_deep' ? findTooDeep(text, maxDepth) : position ? Number(position) : ended;
  if (offset === undefined) return error;
  const [index, ...fields] = getLocation(text.slice(0, offset), offset).path.filter((step) => step !== '');
  if (typeof index !== 'number') return error;
  const place = `Entry ${index + 1}${fields.length > 0 ? `, ${fields.slice(0, 4).join('.')}` : ''}`;
  const cutShort = code === 'bad_json' && offset >= text.trimEnd().length;
  return ConclaveError.from({
    ...info,
    message: `${place}: ${cutShort ? 'The DNA is cut short here.' : info.message}`,
    hint: cutShort ? 'Copy or export it again.' : info.hint,
  });
}

function checked<T>(schema: z.ZodType<T>, entries: Entry[], index: number, file: string): T {
  const parsed = schema.safeParse(entries[index]);
  if (parsed.success) return parsed.data;
  throw refusal('bad_dna', entries, index, describeIssues(parsed.error.issues), file);
}

function refusal(
  code: string,
  entries: Entry[],
  index: number,
  fault: string,
  file: string,
  hint = 'Correct that field, or export the DNA again.',
): ConclaveError {
  return new ConclaveError(code, `Entry ${index + 1} (${entries[index]?.type}), ${fault}`, {
    where: { file },
    hint,
  });
}

function fromConclaveEntry(entry: ConclaveEntry, { from }: DocumentOptions): Genome {
  const strands = entry.strands.map((strand): StrandDna => {
    const files: Files = new Map(
      Object.entries(strand.files).map(([path, stored]) => [
        path,
        asContent(path, 'text' in stored ? Buffer.from(stored.text) : Buffer.from(stored.base64, 'base64')),
      ]),
    );
    const ancestor = new Map(fingerprints(files));
    for (const [path, text] of Object.entries(strand.ancestor)) {
      if (text === null) ancestor.delete(path);
      else ancestor.set(path, text);
    }
    const { name, env, origin = { ...from, strand: name } } = strand;
    return {
      name,
      entry: strand.entry,
      files,
      args: strand.arguments,
      env,
      ...(strand.start && { start: strand.start }),
      origin,
      ancestor,
      ...historyFrom(strand),
    };
  });
  return {
    name: entry.name,
    strands,
    wiring: Wiring.parse(entry),
    config: entry.config,
    leftOut: entry.left_out,
  };
}
