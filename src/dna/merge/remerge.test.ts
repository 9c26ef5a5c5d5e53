import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { applyFix } from '../../model/dna/changes.ts';
import { check } from '../check/index.ts';
import { readDocument } from '../read/document.ts';
import { readSource } from '../read/source.ts';
import { withoutSecrets } from '../secrets.ts';
import { merged, python, saved, scratch, sourceOf, typescript } from '../test-support/agents.ts';
import { writeDocument } from '../write/document.ts';
import { mergedFolder } from '../write/merged-folder.ts';
import { merge } from './merge.ts';
import { changedParents, remerge } from './remerge.ts';

const among =
  (...parents) =>
  (strand) =>
    parents.find(({ name }) => name === strand.origin.name)?.strands[0];

/** Saves a merge, takes in its parents as they are now, and opens the result as the editor does. */
function remerged(first, parents, choices = {}) {
  const { genome, ...report } = remerge(readSource(saved(first.genome)), among(...parents), choices);
  const opened = readDocument(writeDocument(genome), { file: 'x', from: { kind: 'file', name: 'x' } });
  return { ...report, opened, result: merged([opened]) };
}

describe('a shared hook', () => {
  const other = typescript('Other', '');
  const guard = (name, body = 'return msg') =>
    `@agent.hook(Direction.RECEIVE)\nasync def ${name}(msg):\n    ${body}\n`;
  const shared = merged([python('P', guard('guard')), other], {
    type: 'share',
    gene: 'P/guard',
    value: ['Other'],
  });

  test('stays shared when its parent renames it', () => {
    const { result, notes } = remerged(shared, [python('P', guard('vet')), other]);
    expect(result.genome.wiring.shared_hooks).toEqual({ 'P/vet': ['Other'] });
    expect(notes).toEqual(["P's hook guard is now vet, and stays shared with Other."]);
  });

  test('keeps its sharing and its place when an unnamed one is added before it', () => {
    const hooks = (...marks) =>
      typescript('T', marks.map((mark) => `agent.hook('send', (p) => p + '${mark}');`).join('\n'));
    const first = merged(
      [hooks('a', 'b'), other],
      { type: 'share', gene: 'T/hook', value: ['Other'] },
      { type: 'hookOrder', group: 'T', direction: 'send', value: ['T/hook#2', 'T/hook'] },
    );
    expect(remerged(first, [hooks('new', 'a', 'b'), other]).result.genome.wiring).toMatchObject({
      shared_hooks: { 'T/hook#2': ['Other'] },
      hook_order: { 'T:send': ['T/hook', 'T/hook#3', 'T/hook#2'] },
    });
  });

  test('that cannot be followed is an error, which offers the hooks that there are', () => {
    const { result, opened } = remerged(shared, [python('P', guard('vet', 'return None')), other]);
    const [finding] = check(result);
    expect(finding).toMatchObject({ severity: 'error', title: "P's hook guard no longer runs for Other" });
    const fixed = finding.fixes.slice(0, 2).map((fix) => merge(applyFix(result.plan, fix), [opened]));
    expect(fixed.map((each) => [check(each), each.genome.wiring.shared_hooks])).toEqual([
      [[], { 'P/vet': ['Other'] }],
      [[], {}],
    ]);
  });
});

test('a renaming reaches what the parent adds, in this re-merge and the next', () => {
  const parent = (...routes) =>
    typescript(
      'T',
      routes
        .map((route) => `agent.receive('${route}', () => (mode === 'open' ? move('ok') : null));`)
        .join('\n\n'),
    );
  const first = merged([parent('shut --> open')], {
    type: 'renameState',
    strand: 'T',
    state: 'open',
    value: 'ajar',
  });
  const second = remerged(first, [parent('shut --> open', 'open --> shut')]);
  expect(second.files[0].conflicts).toEqual([]);
  expect(sourceOf(second.result, 'T')).toContain("'ajar --> shut', () => (mode === 'ajar'");

  const third = remerged(second.result, [parent('shut --> open', 'open --> shut', 'open --> ajar')]);
  expect(sourceOf(third.result, 'T')).not.toContain('open');
  expect(third.notes).toEqual([
    'T now has a state ajar, which is also your name for open. The two become one.',
  ]);
});

describe("a parent's agent.json", () => {
  const parent = (config, name = 'A', files = {}) =>
    withoutSecrets(
      readSource(
        scratch({ 'agent.py': '', 'agent.json': JSON.stringify(config), ...files }, `agent_${name}`),
      ),
    );
  const before = () => parent({ args: ['-a'], env: { KEPT: '1', GONE: '1' } });

  test('is noticed and carried, without its secrets', () => {
    const first = merged([before()]);
    const now = parent({ args: ['-b'], env: { KEPT: '1', NEW: '2', API_TOKEN: 'hush' }, restart: 'always' });
    const stale = (genome, ...parents) =>
      changedParents(readSource(saved(genome)), among(...parents)).parents;
    expect([stale(first.genome, before()), stale(first.genome, now)]).toEqual([[], ['A']]);

    const { genome } = remerged(first, [now]).result;
    expect([genome.strands[0].args, genome.strands[0].env]).toEqual([['-b'], { KEPT: '1', NEW: '2' }]);
    expect(JSON.parse(mergedFolder(genome).get('agent.json')).restart.when).toBe('always');
    expect(writeDocument(genome) + writeDocument(now)).not.toContain('hush');
    expect(stale(genome, now)).toEqual([]);
  });

  test('conflicts with arguments that the merge gave, and with nothing else', () => {
    const first = merged([before()], { type: 'arguments', strand: 'A', value: ['-mine'] });
    const argsOf = ({ result }) => result.genome.strands[0].args;
    expect(argsOf(remerged(first, [parent({ args: ['-a'] })]))).toEqual(['-mine']);
    const now = [parent({ args: ['-b'] })];
    const [conflict] = remerged(first, now).files[0].conflicts;
    expect(conflict).toMatchObject({ ours: 'args: ["-mine"]', theirs: 'args: ["-b"]', exclusive: true });
    expect(argsOf(remerged(first, now, { [conflict.id]: 'theirs' }))).toEqual(['-b']);
  });

  test('is listed as left out where the merged agent cannot follow it', () => {
    const { genome } = merged([
      parent({ reload: false, instances: { two: {} } }),
      parent({ reload: true, python: '.venv/bin/python' }, 'B'),
    ]);
    expect(JSON.parse(mergedFolder(genome).get('agent.json'))).toEqual({ version: 1, reload: false });
    expect(genome.leftOut.map(({ reason }) => reason).join()).toMatch(/instances.*interpreter.*"reload"/);
  });

  test("and its connection's config is followed too", () => {
    const configured = (port) => parent({}, 'A', { 'configs/client_config.json': `{"port": ${port}}` });
    expect(remerged(merged([configured(1)]), [configured(2)]).result.genome.config).toBe('{"port": 2}');
  });

  test('is compared with a merge of version 1, which did not record it', () => {
    const folder = scratch();
    cpSync(join(import.meta.dirname, '..', 'fixtures', 'v1', 'agent_Pair'), folder, { recursive: true });
    const pair = readSource(folder);
    const seal = (config) =>
      among(parent(config, 'Seal', { 'agent.py': pair.strands[1].ancestor.get('agent.py') }));
    expect(changedParents(pair, seal({ restart: 'always' })).parents).toEqual([]);
    expect(changedParents(pair, seal({ args: ['-v'] })).parents).toEqual(['Seal']);
    const { genome, notes } = remerge(pair, seal({ args: ['-v'] }), {});
    expect(genome.strands[1].args).toEqual(['-v']);
    expect(notes).toEqual(['Bell is gone or cannot be read, so the strand Bell stays as it is.']);
  });
});

test('a secret that has a line to itself hides no other line of the parent', () => {
  const parent = (greeting) =>
    withoutSecrets(python('P', `KEY = """\nhunter2-hunter2\n"""\nGREETING = "${greeting}"`), (text) =>
      text.replace('hunter2-hunter2', '[secret]'),
    );
  const first = merged([parent('hi')]);
  expect(changedParents(first.genome, among(parent('hi'))).parents).toEqual([]);
  expect(sourceOf(remerged(first, [parent('hello')]).result, 'P')).toBe(
    sourceOf(merged([parent('hello')]), 'P'),
  );
});
