// The files of PDM and Pipenv. Their lock files pin every package, so pip or uv can install them as plain requirements.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isRecord } from '../../base/json.ts';
import { readJson, readText } from '../../base/node/files.ts';
import { MAX_LOCK_BYTES, parseToml, readPyproject, strings, tableAt } from './manifests.ts';

export interface PinnedRequirements {
  file: string;
  /** As in a requirements file. The groups for development are left out. */
  lines: string[];
  /** The version of Python that the file asks for. */
  python?: string;
}

type Table = Record<string, unknown>;

const readers: Record<string, (file: string, folder: string) => Omit<PinnedRequirements, 'file'>> = {
  'pdm.lock': readPdmLock,
  'Pipfile.lock'(file) {
    const lock = readJson(file, MAX_LOCK_BYTES);
    const { sources, requires } = tableAt(lock, '_meta');
    return fromPipenv(tableAt(lock, 'default'), sources, requires);
  },
  Pipfile(file) {
    const pipfile = parseToml(readText(file), file);
    return fromPipenv(tableAt(pipfile, 'packages'), pipfile.source, pipfile.requires);
  },
};

/** Undefined when the project has no such file, or has a `requirements.txt`, which is then read instead. */
export function readPinned(folder: string): PinnedRequirements | undefined {
  if (existsSync(join(folder, 'requirements.txt'))) return undefined;
  const [name, read] = Object.entries(readers).find(([name]) => existsSync(join(folder, name))) ?? [];
  return name && read ? { file: join(folder, name), ...read(join(folder, name), folder) } : undefined;
}

const tables = (value: unknown): Table[] => [value].flat().filter(isRecord);

function readPdmLock(file: string, folder: string) {
  const packages = tables(parseToml(readText(file, MAX_LOCK_BYTES), file).package);
  const sources = tables(tableAt(readPyproject(folder), 'tool.pdm').source);
  // A lock file from before PDM 2.11 has no groups and no markers, so `pyproject.toml` alone decides.
  const lines = packages
    .filter(({ groups }) => strings(groups).includes('default'))
    .map(({ name, version, revision, ref, marker, ...rest }) =>
      requirement(`${name}`, { ...rest, version: `==${version}`, ref: revision ?? ref, markers: marker }),
    );
  const replacesDefault = ({ name }: Table) => name === 'pypi';
  return { lines: [...indexOptions(sources, replacesDefault), ...lines] };
}

function fromPipenv(packages: Table, sources: unknown, requires: unknown) {
  const lines = Object.entries(packages).map(([name, spec]) =>
    requirement(name, isRecord(spec) ? spec : { version: spec }),
  );
  // Pipenv writes the public registry into each new file. Leaving that out keeps a user's own mirror in use.
  const [first] = tables(sources);
  const others = tables(sources).filter(({ name }) => name !== 'pypi' || !isPublic(first));
  const [python] = strings(isRecord(requires) && requires.python_version);
  return { lines: [...indexOptions(others, (source) => source === first), ...lines], python };
}

const isPublic = (source?: Table) => /^https:\/\/pypi\.(?:python\.)?org\//.test(`${source?.url}`);

function indexOptions(sources: Table[], replacesDefault: (source: Table) => boolean): string[] {
  return sources.flatMap((source) => {
    const extra = source.type === 'find_links' ? '--find-links' : '--extra-index-url';
    return strings(source.url).map((url) => `${replacesDefault(source) ? '--index-url' : extra} ${url}`);
  });
}

function requirement(name: string, spec: Table): string {
  const text = (key: string) => strings(spec[key])[0];
  const extras = strings(spec.extras).length > 0 ? `[${strings(spec.extras).join(',')}]` : '';
  const path = text('path');
  if (path) return `${/\.(?:whl|zip|tar\.gz)$/.test(path) ? '' : '-e '}${asPath(path)}${extras}`;
  const markers = text('markers') ?? (text('sys_platform') && `sys_platform ${text('sys_platform')}`);
  const suffix = (mark: string, value?: string) => (value ? mark + value : '');
  const git = text('git')?.replace(/^(?:git\+)?/, 'git+');
  const address = git
    ? git + suffix('@', text('ref')) + suffix('#subdirectory=', text('subdirectory'))
    : (text('file') ?? text('url'));
  const version = address ? ` @ ${address}` : (text('version') ?? '').replace(/^\*$/, '');
  return name + extras + version + suffix(' ; ', markers);
}

/** A bare word would be taken for a package of the registry. */
const asPath = (path: string) => (/^(?:[./]|\w:)/.test(path) ? path : `./${path}`);
