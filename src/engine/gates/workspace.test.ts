import { chmodSync, existsSync, linkSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { folderWith } from '../../client/test-support/setup.ts';
import { workspace } from '../index.ts';
import { call, scriptedCantrip, withCode } from '../test-support/cantrips.ts';

const open = (files, options = {}) => {
  const root = folderWith(files);
  return {
    root,
    at: (path) => readFileSync(join(root, path)),
    ...workspace({ root, writeScope: ['.'], ...options }),
  };
};

describe('reading', () => {
  test('gives up to 2,000 lines, and says when there are more', async () => {
    const { read_text, repo_read } = open({
      'long.txt': Array.from({ length: 2500 }, (_, n) => `${n + 1}\r\n`).join(''),
    });
    expect(await read_text.call({ path: 'long.txt' })).toMatchObject({ end_line: 2000, truncated: true });
    expect(await read_text.call({ path: 'long.txt', start_line: 2499 })).toEqual({
      text: '2499\n2500',
      start_line: 2499,
      end_line: 2500,
      truncated: false,
    });
    expect(await repo_read.call({ path: 'long.txt', start_line: 7, max_lines: 1 })).toBe(
      '7\t7\n[The file goes on after line 7.]',
    );
    await expect(read_text.call({ path: 'long.txt', max_lines: 2001 })).rejects.toThrow(
      withCode('bad_arguments'),
    );
    await expect(read_text.call({ path: 'long.txt', start_line: 2501 })).rejects.toThrow(
      withCode('past_the_end'),
    );
  });

  test('stops at 1 MiB', async () => {
    const { read, read_text } = open({ 'big.txt': `${'é'.repeat(300_000)}\n`.repeat(3) });
    expect(await read_text.call({ path: 'big.txt' })).toMatchObject({ end_line: 1, truncated: true });
    await expect(read.call({ path: 'big.txt' })).rejects.toThrow(withCode('too_large'));
  });

  test.each([
    ['missing', 'not_found'],
    ['src', 'not_a_file'],
    ['a.png', 'not_text'],
    ['latin.txt', 'bad_encoding'],
    ['a\0b', 'bad_path'],
  ])('%j is %s', async (path, code) => {
    const { read, root } = open({
      'src/a': '',
      'a.png': Buffer.from([137, 80, 0, 0]),
      'latin.txt': Buffer.from([99, 233, 10]),
    });
    const error = await read.call({ path }).catch((thrown) => thrown);
    expect(error.info).toMatchObject({ code, domain: 'gate' });
    expect(error.message).not.toContain(root);
  });

  test('lists and searches, within limits', async () => {
    const files = {
      'a.ts': 'one\nTwo\n',
      'src/b.ts': 'two\n',
      'src/c.md': 'two',
      'node_modules/d.ts': 'two',
      'e.bin': 'two\0',
    };
    const { repo_files, list_dir, search_text } = open(files, { limits: { maxMatches: 2, maxEntries: 3 } });
    expect(await repo_files.call({ glob: '**/*.ts' })).toEqual(['a.ts', 'src/b.ts']);
    await expect(repo_files.call({})).rejects.toThrow(withCode('too_many_files'));
    expect(await list_dir.call({})).toMatchObject({
      entries: [{ name: 'a.ts', kind: 'file' }, {}, { kind: 'folder' }],
      truncated: true,
    });
    expect(await search_text.call({ query: 'two', glob: '**/*.ts' })).toEqual({
      matches: [{ path: 'src/b.ts', line: 1, text: 'two' }],
      truncated: false,
    });
    expect(await search_text.call({ query: 'TWO', ignore_case: true })).toMatchObject({
      matches: [{ line: 2 }, {}],
      truncated: true,
    });
  });

  test.each([
    [{ glob: '*.ts' }, ['a.ts', 'src/b.ts', 'src/lib/c.ts']],
    [{ glob: 'src/*.ts' }, ['src/b.ts']],
    [{ path: 'src', glob: 'lib/*' }, ['src/lib/c.ts']],
    [{ path: 'src', glob: 'src/lib/*' }, ['src/lib/c.ts']],
  ])('a search in %o reads %j', async (where, paths) => {
    const { search_text } = open({ 'a.ts': 'x', 'src/b.ts': 'x', 'src/b.md': 'x', 'src/lib/c.ts': 'x' });
    const { matches } = await search_text.call({ query: 'x', ...where });
    expect(matches.map(({ path }) => path)).toEqual(paths);
  });

  test.each([
    [{ limits: { maxBytes: 0 } }, 'bad_option'],
    [{ writeScope: ['../up'] }, 'bad_scope'],
    [{ root: import.meta.filename }, 'bad_root'],
    [{ forbiden: [] }, 'unknown_option'],
  ])('refuses %o', (options, code) => {
    expect(() => open({}, options)).toThrow(withCode(code));
  });
});

describe('the boundary', () => {
  function jailed() {
    const top = folderWith({
      ...{
        'outside.txt': 'hidden',
        'root-twin/a': 'hidden',
        'root/src/a.txt': 'open',
        'root/readme': 'open',
      },
      ...{
        'root/private/key': 'hidden',
        'root/src/id.pem': 'hidden',
        'root/.env': 'hidden',
        'root/src/.git/config': 'hidden',
        'root/café/x': 'hidden',
      },
    });
    const root = join(top, 'root');
    const links = {
      up: top,
      out: join(top, 'outside.txt'),
      alias: join(root, 'private'),
      dangling: join(top, 'new'),
      top: join(root, 'readme'),
    };
    for (const [name, target] of Object.entries(links)) symlinkSync(target, join(root, 'src', name));
    return {
      top,
      root,
      ...workspace({ root, writeScope: ['src'], forbidden: ['private/', '**/*.pem', 'café'] }),
    };
  }

  test.each([
    ...[
      '../outside.txt',
      'src/../../outside.txt',
      '../root-twin/a',
      'src/out',
      'src/up/outside.txt',
      'src/up/new/file',
      'src/dangling',
    ].map((path) => [path, 'outside_workspace']),
    ...[
      'private/key',
      'PRIVATE/key',
      'private./key',
      'src/../private/new',
      'src/alias/key',
      'src/ID.PEM',
      '.env',
      'src/.Git/config',
      'cafe\u0301/x',
    ].map((path) => [path, 'forbidden_path']),
  ])('%s can be neither read nor written', async (path, code) => {
    const { read, list_dir, search_text, apply_patch } = jailed();
    const attempts = [
      read.call({ path }),
      list_dir.call({ path }),
      search_text.call({ path, query: 'hidden' }),
      apply_patch.call({ edits: [{ path, new_text: 'x' }] }),
    ];
    expect(await Promise.all(attempts.map((attempt) => attempt.catch((error) => error.code)))).toEqual(
      Array(4).fill(code),
    );
  });

  test('an absolute path works only inside, and no listing or search shows what is forbidden', async () => {
    const { top, root, read, repo_files, list_dir, search_text } = jailed();
    expect(await read.call({ path: join(root, 'src/top') })).toBe('open');
    await expect(read.call({ path: join(top, 'outside.txt') })).rejects.toThrow(
      withCode('outside_workspace'),
    );
    expect(await repo_files.call({})).toEqual(['readme', 'src/a.txt']);
    expect((await list_dir.call({})).entries.map(({ name }) => name)).toEqual(['readme', 'src']);
    expect((await search_text.call({ query: 'hidden' })).matches).toEqual([]);
  });

  test.each(['readme', 'src/top', 'src-twin/a', 'src/../readme'])(
    '%s is outside the write scope',
    async (path) => {
      await expect(jailed().apply_patch.call({ edits: [{ path, delete: true }] })).rejects.toThrow(
        withCode('outside_write_scope'),
      );
    },
  );

  test('a hard link does not carry a change outside', async () => {
    const { top, root, apply_patch } = jailed();
    linkSync(join(top, 'outside.txt'), join(root, 'src/hard'));
    await apply_patch.call({ edits: [{ path: 'src/hard', old_text: 'hidden', new_text: 'changed' }] });
    expect(readFileSync(join(top, 'outside.txt'), 'utf8')).toBe('hidden');
  });
});

describe('patches', () => {
  const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');
  test.each([
    ['LF', 'a\nb\nc', 'a\n$&\ny\nc'],
    ['CRLF with a byte-order mark', '\ufeffa\r\nb\r\nc\r\n', '\ufeffa\r\n$&\r\ny\r\nc\r\n'],
    ['mixed line ends', 'a\nb\r\nc\n', 'a\n$&\r\ny\r\nc\n'],
    ['UTF-16', utf16('a\r\nb\r\nc'), utf16('a\r\n$&\r\ny\r\nc')],
  ])('keep %s', async (_, before, after) => {
    const { apply_patch, at } = open({ file: before });
    await apply_patch.call({ edits: [{ path: 'file', old_text: 'b\nc', new_text: '$&\ny\nc' }] });
    expect(at('file')).toEqual(Buffer.from(after));
  });

  test('keep them too in a file that is rewritten whole, or holds only a byte-order mark', async () => {
    const { apply_patch, at } = open({ whole: utf16('a\r\nb'), blank: '\ufeff' });
    const edits = [
      { path: 'whole', delete: true },
      { path: 'whole', new_text: '€\nz' },
      { path: 'blank', new_text: 'é' },
    ];
    await apply_patch.call({ edits });
    expect([at('whole'), at('blank')]).toEqual([utf16('€\r\nz'), Buffer.from('\ufeffé')]);
  });

  test('find a text however its accents are composed', async () => {
    const { apply_patch, at } = open({ file: 'the\u0301, cafe\u0301' });
    await apply_patch.call({ edits: [{ path: 'file', old_text: 'caf\u00e9', new_text: 'lait' }] });
    expect(`${at('file')}`).toBe('the\u0301, lait');
  });

  test('create, change and delete at once, keep the mode, and show their diff before and after', async () => {
    const { apply_patch, at, root } = open({ 'run.sh': 'one\n', old: 'gone\n' });
    chmodSync(join(root, 'run.sh'), 0o755);
    const { mode } = statSync(join(root, 'run.sh'));
    const edits = [
      { path: 'run.sh', old_text: 'one', new_text: 'two' },
      { path: 'new/file', new_text: 'made' },
      { path: 'old', delete: true },
    ];
    let shown;
    const approve = ({ diff }) => {
      shown = diff;
      return existsSync(join(root, 'old'));
    };
    const options = { gates: [apply_patch], circle: { approve: ['apply_patch'] }, approve };
    const [turn] = await scriptedCantrip([call('apply_patch', { edits }), 'End.'], options)
      .cast('Go')
      .thread();
    expect(shown).toContain('--- a/run.sh\n+++ b/run.sh\n@@ -1,1 +1,1 @@\n-one\n+two\n');
    expect(turn.observation.gates[0].diff).toBe(shown);
    expect([`${at('run.sh')}`, `${at('new/file')}`, readdirSync(root)]).toEqual([
      'two\n',
      'made',
      ['new', 'run.sh'],
    ]);
    expect(statSync(join(root, 'run.sh')).mode).toBe(mode);
  });

  test.each([
    ['text that is not there', [{ path: 'b', old_text: 'z', new_text: '' }]],
    ['text that is there twice', [{ path: 'b', old_text: 'x', new_text: '' }]],
    ['a new file that exists', [{ path: 'b', new_text: '' }]],
    ['a folder where a file is', [{ path: 'b/under', new_text: '' }]],
    [
      'a file where it makes a folder',
      [
        { path: 'made/under', new_text: '' },
        { path: 'made', new_text: '' },
      ],
    ],
  ])('change nothing when a later edit has %s', async (_, later) => {
    const { apply_patch, at, root } = open({ a: 'one', b: 'x x' });
    const edits = [
      { path: 'a', old_text: 'one', new_text: 'two' },
      { path: 'deep/new', new_text: '' },
      ...later,
    ];
    await expect(apply_patch.call({ edits })).rejects.toMatchObject({ info: { domain: 'gate' } });
    expect([`${at('a')}`, readdirSync(root)]).toEqual(['one', ['a', 'b']]);
  });
});

test('a search finds a word however its accents are composed, and in a file that is not UTF-8', async () => {
  const root = folderWith({ decomposed: 'cafe\u0301 au lait', latin1: Buffer.from('thé au lait', 'latin1') });
  const found = async (query) =>
    (await workspace({ root }).search_text.call({ query })).matches.map(({ path }) => path);
  expect([await found('caf\u00e9'), await found('au lait')]).toEqual([
    ['decomposed'],
    ['decomposed', 'latin1'],
  ]);
});
