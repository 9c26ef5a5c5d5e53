import { deepEqual, equal, ok } from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import { ConclaveError } from '../../../src/base/errors.ts';
import { decodeText } from '../../../src/base/text.ts';
import { proposedBy } from '../../../src/protocol/flow.ts';
import type { ArrowStyle } from '../../../src/protocol/index.ts';
import { accepts, type FlowNode, parseNode } from '../../../src/protocol/node.ts';
import { checkArrowStyle, parseRoute } from '../../../src/protocol/route.ts';
import { isWithin, listTriggers, parseTriggers, toTriggerTree } from '../../../src/protocol/triggers.ts';
import { type Check, type RecordedError, refuses, stylesOf, type Vectors } from './case.ts';

const showNode = ({ kind, values, text }: FlowNode) => ({
  kind,
  values: kind === 'all' ? null : values,
  text,
});
const refused = 'refused';
const outcomeOf = (expect: object) => ('error' in expect ? refused : expect);

function readRoute(text: string, names: string[], file: Vectors) {
  try {
    const route = parseRoute(text, stylesOf(names, file));
    const proposes = (action?: 'move' | 'stay' | 'test') =>
      proposedBy(route, action).map((node) => node.text);
    return {
      source: route.source.map(showNode),
      label: route.label.map(showNode),
      target: route.target.map(showNode),
      style: names.find((name) => file.styles[name] === route.style) ?? null,
      canonical: route.text,
      is_arrow: route.isArrow,
      is_initial: route.isInitial,
      activates: { Move: proposes('move'), Stay: proposes('stay'), Test: proposes('test'), none: proposes() },
    };
  } catch (error) {
    if (error instanceof ConclaveError) return refused;
    throw error;
  }
}

interface RouteCase {
  group: string;
  styles: string[];
  route: string;
  expect?: object;
  expect_any_of?: object[];
}

export const checkRoute: Check<RouteCase> = ({ group, styles, route, expect, expect_any_of = [] }, file) => {
  const actual = readRoute(route, styles, file);
  if (!expect) {
    ok(
      expect_any_of.some((option) => isDeepStrictEqual(actual, outcomeOf(option))),
      'The reference never reads it this way.',
    );
    if (group !== 'ambiguous_styles') return undefined;
    // The first style with this arrow, which the route may leave unlabelled or label in another's brackets.
    const first = styles.find((name) => {
      const { stem, tip } = file.styles[name] as ArrowStyle;
      return route.includes(stem + stem + tip);
    });
    deepEqual(actual, readRoute(route, first ? [first] : [], file));
    return 'Of two styles that share an arrow, the one registered first wins.';
  }

  // The reference never splits on a longer separator, so it refuses lists that we read.
  const long = stylesOf(styles, file).find(
    ({ separator }) => separator.length > 1 && route.includes(separator),
  );
  if (long && 'error' in expect && actual !== refused) {
    const short = parseRoute(route.replaceAll(long.separator, '\0'), [{ ...long, separator: '\0' }]);
    equal(actual.canonical, short.text.replaceAll('\0', long.separator));
    return 'A separator of several characters splits a list.';
  }
  deepEqual(actual, outcomeOf(expect));
  return undefined;
};

export const checkStyle: Check<{ style: ArrowStyle; expect: object }> = ({ style, expect }) => {
  if ('error' in expect) return refuses(() => checkArrowStyle(style));
  return void checkArrowStyle(style);
};

export const checkMatch: Check<{ gate: string; state: string; accepts: boolean; equal: boolean }> = (
  vector,
) => {
  const [gate, state] = [parseNode(vector.gate), parseNode(vector.state)];
  deepEqual([accepts(gate, state), gate.text === state.text], [vector.accepts, vector.equal]);
  return undefined;
};

export const checkNode: Check<{ token: string; expect: object }> = ({ token, expect }) => {
  if ('error' in expect) return refuses(() => parseNode(token));
  return void deepEqual(showNode(parseNode(token)), expect);
};

interface TriggersCase {
  group: string;
  text?: string;
  dict?: object;
  expect:
    | RecordedError
    | {
        tree: object;
        signals: { name: string }[];
        name_of: { path: number[]; name: string | null }[];
        compare: [string, string, string[]][];
      };
}

export const checkTriggers: Check<TriggersCase> = ({ group, text, dict = {}, expect }) => {
  const load = () =>
    text === undefined ? toTriggerTree(dict) : parseTriggers(decodeText(Buffer.from(text), 'TRIGGERS'));
  if (group === 'faulty' && text?.startsWith('\ufeff')) {
    deepEqual(load(), parseTriggers(text.slice(1)));
    return 'A byte-order mark makes no difference.';
  }
  if ('error' in expect) return refuses(load);

  const tree = load();
  const all = listTriggers(tree);
  const named = new Map(all.map((trigger) => [trigger.name, trigger]));
  if (text !== undefined) deepEqual(tree, expect.tree);
  deepEqual(named, new Map(expect.signals.map((signal) => [signal.name, signal])));
  for (const { path, name } of expect.name_of) {
    equal(all.find((trigger) => isDeepStrictEqual(trigger.path, path))?.name ?? null, name);
  }
  for (const [left, right, operators] of expect.compare) {
    const [a, b] = [named.get(left), named.get(right)];
    ok(a && b);
    const [ge, le] = [isWithin(b, a), isWithin(a, b)];
    const holds = Object.entries({ gt: ge && !le, ge, lt: le && !ge, le, eq: ge && le }).filter(
      ([, yes]) => yes,
    );
    deepEqual(new Set(holds.map(([name]) => name)), new Set(operators), `${left} against ${right}`);
  }
  return undefined;
};
