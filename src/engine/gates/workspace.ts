import { statSync } from 'node:fs';
import { posix } from 'node:path';
import picomatch from 'picomatch';
import { z } from 'zod';
import { GateError } from '../errors.ts';
import { checkOptions } from '../options.ts';
import { clip } from '../text.ts';
import { childrenOf, type EntryKind, filesUnder, linesOf, readWithinLimit, tooLarge } from './files.ts';
import { type Gate, type GateDefinition, makeGate } from './gate.ts';
import { applyPatch, diffOf, Edit, planPatch } from './patch.ts';
import { PathGuard, type Place } from './path-guard.ts';

const positive = z.number().int().positive();

export interface WorkspaceLimits {
  /** Lines in one read; 2,000 by default. */
  maxReadLines?: number;
  /** Bytes that are read of one file, or written to it; 1 MiB by default. */
  maxBytes?: number;
  /** Names in one listing; 1,000 by default. */
  maxEntries?: number;
  /** Lines that one search finds; 200 by default. */
  maxMatches?: number;
}

const Limits = z.object({
  maxReadLines: positive.default(2000),
  maxBytes: positive.default(1024 * 1024),
  maxEntries: positive.default(1000),
  maxMatches: positive.default(200),
});
type Limits = Required<WorkspaceLimits>;

export interface WorkspaceOptions {
  /** The one folder that the gates see. */
  root: string;
  /** Paths under the root that `apply_patch` may change; `.` is all. None by default. */
  writeScope?: readonly string[];
  /** Paths or globs under the root that no gate may read, list or change. */
  forbidden?: readonly string[];
  limits?: WorkspaceLimits;
}

const paths = z.array(z.string()).default([]);
const Options = z.object({
  root: z.string(),
  writeScope: paths,
  forbidden: paths,
  limits: z.unknown().default({}),
});

type LineRange = { path: string; start_line: number; max_lines: number };
type Lines = { text: string; start_line: number; end_line: number; truncated: boolean };
type Listing = { entries: { name: string; kind: EntryKind }[]; truncated: boolean };
type Search = { query: string; path: string; glob: string; ignore_case: boolean };
type Matches = { matches: { path: string; line: number; text: string }[]; truncated: boolean };

/** The file gates. Give a circle those that it needs. */
export interface WorkspaceGates {
  read: Gate<{ path: string }, string>;
  read_text: Gate<LineRange, Lines>;
  repo_read: Gate<LineRange, string>;
  repo_files: Gate<{ glob: string }, string[]>;
  list_dir: Gate<{ path: string }, Listing>;
  search_text: Gate<Search, Matches>;
  apply_patch: Gate<{ edits: Edit[] }, { changed: string[] }>;
}

const file = z.string().describe('The file, from the root');
const folder = z.string().default('.').describe('The folder, from the root');
const glob = z.string().min(1).max(200).default('**/*').describe('A pattern such as src/**/*.ts');

const builtIn = <I, O>(definition: GateDefinition<I, O>) => makeGate({ ...definition, onCrash: 'observe' });

/**
 * The file gates, bound to one folder.
 *
 * @example
 * const { read_text, apply_patch } = workspace({ root: '.', writeScope: ['src'] });
 */
export function workspace(options: WorkspaceOptions): WorkspaceGates {
  const given = checkOptions('workspace()', Options, options);
  const guard = new PathGuard(given.root, given.writeScope, given.forbidden);
  const limits = checkOptions('limits', Limits, given.limits);
  return { ...readers(guard, limits), ...finders(guard, limits), apply_patch: patcher(guard, limits) };
}

function readers(guard: PathGuard, { maxBytes, maxReadLines }: Limits) {
  const Window = z.strictObject({
    path: file,
    start_line: positive.default(1).describe('The first line, counted from 1'),
    max_lines: positive.max(maxReadLines).default(maxReadLines).describe('How many lines'),
  });

  function readWindow({ path, start_line, max_lines }: LineRange) {
    const place = guard.forReading(path);
    const { text, whole } = readWithinLimit(place, maxBytes);
    const all = linesOf(text);
    if (start_line > Math.max(1, all.length)) {
      if (!whole) throw tooLarge(place, maxBytes, `Only its first ${all.length} lines can be read.`);
      throw new GateError('past_the_end', `${place.path} has only ${all.length} lines.`);
    }
    const lines = all.slice(start_line - 1, start_line - 1 + max_lines);
    const end_line = start_line + lines.length - 1;
    return { lines, start_line, end_line, truncated: !whole || end_line < all.length };
  }

  return {
    read: builtIn({
      name: 'read',
      description: 'Read a whole text file.',
      input: z.strictObject({ path: file }),
      run({ path }) {
        const place = guard.forReading(path);
        const { text, whole } = readWithinLimit(place, maxBytes);
        if (!whole) throw tooLarge(place, maxBytes, 'Read a part of it instead.');
        return text;
      },
    }),
    read_text: builtIn({
      name: 'read_text',
      description: 'Read lines of a text file. Returns {text, start_line, end_line, truncated}.',
      input: Window,
      run(input) {
        const { lines, ...window } = readWindow(input);
        return { text: lines.join('\n'), ...window };
      },
    }),
    repo_read: builtIn({
      name: 'repo_read',
      description: 'Read lines of a text file, as one text with each line numbered.',
      input: Window,
      run(input) {
        const { lines, start_line, end_line, truncated } = readWindow(input);
        const numbered = lines.map((line, index) => `${start_line + index}\t${line}`);
        return [...numbered, ...(truncated ? [`[The file goes on after line ${end_line}.]`] : [])].join('\n');
      },
    }),
  };
}

const matcher = (pattern: string) => picomatch(pattern, { dot: true, noextglob: true });

/** As with grep, `*.ts` means such a file in any folder. A longer pattern may start at the root or at `start`. */
function searchFilter(pattern: string, start: Place): (path: string) => boolean {
  const matches = matcher(pattern.includes('/') ? pattern : `**/${pattern}`);
  return (path) => matches(path) || matches(posix.relative(`/${start.path}`, `/${path}`));
}

function finders(guard: PathGuard, { maxBytes, maxEntries, maxMatches }: Limits) {
  function searchableLines(place: Place): { lines: string[]; whole: boolean } {
    try {
      // A file in a legacy encoding still has its ASCII words.
      const { text, whole } = readWithinLimit(place, maxBytes, { lossy: true });
      return { lines: linesOf(text), whole };
    } catch {
      // One binary or unreadable file must not fail a search of a whole folder.
      return { lines: [], whole: true };
    }
  }

  return {
    repo_files: builtIn({
      name: 'repo_files',
      description: 'List the files whose paths match a pattern. Returns an array of paths.',
      input: z.strictObject({ glob }),
      async run(input, { signal }) {
        const matches = matcher(input.glob);
        const found: string[] = [];
        for await (const { path } of filesUnder(guard, guard.forReading('.'), signal)) {
          if (matches(path)) found.push(path);
          if (found.length > maxEntries) {
            const hint = 'Use a narrower pattern.';
            throw new GateError('too_many_files', `Over ${maxEntries} files match.`, hint);
          }
        }
        return found;
      },
    }),
    list_dir: builtIn({
      name: 'list_dir',
      description: 'List one folder. Returns {entries: [{name, kind}], truncated}.',
      input: z.strictObject({ path: folder }),
      async run({ path }) {
        const children = await childrenOf(guard, guard.forReading(path));
        const entries = children.slice(0, maxEntries).map(({ name, kind }) => ({ name, kind }));
        return { entries, truncated: children.length > maxEntries };
      },
    }),
    search_text: builtIn({
      name: 'search_text',
      description: 'Find the lines that hold a text. Returns {matches: [{path, line, text}], truncated}.',
      input: z.strictObject({
        query: z.string().min(1).describe('Plain text, not a regular expression'),
        path: folder.describe('The folder or file to search'),
        glob,
        ignore_case: z.boolean().default(false).describe('Whether upper and lower case are alike'),
      }),
      async run(input, { signal }) {
        const fold = (text: string) => (input.ignore_case ? text.toLowerCase() : text).normalize();
        const query = fold(input.query);
        const start = guard.forReading(input.path);
        const included = searchFilter(input.glob, start);
        const oneFile = statSync(start.absolute, { throwIfNoEntry: false })?.isFile();
        const matches: Matches['matches'] = [];
        let truncated = false;
        for await (const place of oneFile ? [start] : filesUnder(guard, start, signal)) {
          if (!included(place.path)) continue;
          const { lines, whole } = searchableLines(place);
          truncated ||= !whole;
          for (const [index, line] of lines.entries()) {
            if (!fold(line).includes(query)) continue;
            if (matches.length === maxMatches) return { matches, truncated: true };
            matches.push({ path: place.path, line: index + 1, text: clip(line.trim(), 300) });
          }
        }
        return { matches, truncated };
      },
    }),
  };
}

function patcher(guard: PathGuard, { maxBytes }: Limits) {
  return builtIn({
    name: 'apply_patch',
    description: 'Change, create or delete files. Either every edit applies or none does.',
    input: z.strictObject({ edits: z.array(Edit).min(1).max(200).describe('Applied in order') }),
    preview: ({ edits }) => diffOf(planPatch(guard, edits, maxBytes)),
    run({ edits }, { attach }) {
      const changes = planPatch(guard, edits, maxBytes);
      applyPatch(changes);
      attach({ diff: diffOf(changes) });
      return { changed: changes.map(({ place }) => place.path) };
    },
  });
}
