import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { packageRoot } from '../src/base/node/paths.ts';

const pages = [
  'README.md',
  ...readdirSync(import.meta.dirname, { recursive: true }).map((name) => `docs/${name}`),
].filter((name) => name.endsWith('.md'));
const prose = (file: string) => readFileSync(file, 'utf8').replace(/```.*?```/gs, '');

function anchorsOf(file: string) {
  return [...prose(file).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
}

test.each(pages)('every link in %s leads somewhere', (page) => {
  const file = join(packageRoot, page);
  const links = [...prose(file).matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)]*))?\)/g)];
  const broken = links.filter(([, path, anchor]) => {
    const target = path ? join(dirname(file), path) : file;
    return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test.each(pages)('every file of the project that %s names is there', (page) => {
  const text = readFileSync(join(packageRoot, page), 'utf8');
  const paths = text.match(/(?<![\w/.-])(?:bench|bin|e2e|examples|resources|scripts|src)\/[\w./-]*\w/g) ?? [];
  expect(paths.filter((path) => !existsSync(join(packageRoot, path)))).toEqual([]);
});
