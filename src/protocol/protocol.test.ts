import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ConclaveError } from '../base/errors.ts';
import { decodeContent, decodeLine, envelopeType, findAlteredString } from './decode.ts';
import { encodeEnvelope, encodeEnvelopeLike } from './encode.ts';
import { comparePriorities, readStates } from './flow.ts';
import { LineReader, relayedBytes, relayLine } from './framing.ts';
import { defaultArrowStyle, parseRoute, printRoute } from './route.ts';
import { parseTriggers } from './triggers.ts';

const check = (property, numRuns = 300) => fc.assert(property, { seed: 20_260_101, numRuns });
const soup = (...pieces: string[]) =>
  fc
    .array(fc.oneof(fc.constantFrom(...pieces), fc.string({ unit: 'binary', maxLength: 2 })), {
      maxLength: 30,
    })
    .map((parts) => parts.join(''));

function refusesCleanly(read) {
  try {
    read();
    return true;
  } catch (error) {
    return error instanceof ConclaveError;
  }
}

describe('routes', () => {
  const name = fc.stringMatching(/^[A-Za-z_][A-Za-z0-9_]{0,5}$/);
  const gate = fc.tuple(fc.constantFrom('oneof', 'not'), fc.array(name, { maxLength: 3 }));
  const nodes = fc.array(
    fc.oneof(
      name,
      fc.constant('/all'),
      gate.map(([kind, items]) => `/${kind}(${items})`),
    ),
    { maxLength: 3 },
  );
  const styles = fc.constantFrom(
    defaultArrowStyle,
    { stem: '=', brackets: ['{', '}'], separator: ';', tip: ')' },
    { stem: '.', brackets: ['[[', ']]'], separator: '&&', tip: '>>' },
  );
  const texts = (route) =>
    [route.source, route.label, route.target].map((part) => part.map((node) => node.text));

  test('a route reads back from its canonical and its printed form', () => {
    check(
      fc.property(nodes, nodes, nodes, styles, (source, label, target, style: any) => {
        fc.pre(source.length + target.length > 0);
        const [from, by, to] = [source, label, target].map((part) => part.join(` ${style.separator} `));
        const shaft = style.stem.repeat(2);
        const route = parseRoute(
          `${from} ${shaft}${style.brackets[0]}${by}${style.brackets[1]}${shaft}${style.tip} ${to}`,
          [style],
        );
        expect(texts(route)).toEqual([source, label, target]);
        for (const text of [route.text, printRoute(route)])
          expect(texts(parseRoute(text, [style]))).toEqual(texts(route));
      }),
    );
  });

  test('priorities compare as tuples', () => {
    const ordered = [[], [-1], [0, 9], [1], [1, 0], [2], [10]];
    expect(ordered.toReversed().sort(comparePriorities)).toEqual(ordered);
  });

  test('one bad value does not void an upload', () => {
    const { entries, faults } = readStates({ p: ['A', 1], q: 'BC', r: 'not valid' });
    expect(entries.map(([key, states]) => [key, states.map((state) => state.text)])).toEqual([
      ['p', ['A']],
      ['q', ['BC']],
      ['r', []],
    ]);
    expect(faults).toHaveLength(2);
  });
});

describe('envelopes', () => {
  const across = (payload) => decodeLine(relayLine('127.0.0.1:1', encodeEnvelope(payload)));

  test('any payload arrives as it was sent', () => {
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        fc.constantFrom(null, true, false, 'NaN', '"null"', '1.10'),
        fc.double(),
        fc.integer(),
        fc.bigInt({ min: 2n ** 53n, max: 2n ** 90n }),
        fc.string({ unit: 'binary' }),
        fc.json({ maxDepth: 1 }),
        fc.array(tie('value'), { maxLength: 4 }),
        fc.dictionary(fc.oneof(fc.string(), fc.constant('__proto__')), tie('value'), {
          maxKeys: 4,
          noNullPrototype: true,
        }),
      ),
    }));
    check(
      fc.property(
        value,
        (content) => void expect(across(content)).toEqual({ remote_addr: '127.0.0.1:1', content }),
      ),
      1000,
    );
  });

  test("JavaScript's own values become the nearest JSON", () => {
    const payload = {
      at: new Date(0),
      gone: undefined,
      list: [undefined],
      set: new Set([1]),
      map: new Map([['k', 1]]),
    };
    expect(across(payload)).toHaveProperty('content', {
      at: '1970-01-01T00:00:00.000Z',
      list: [null],
      set: [1],
      map: { k: 1 },
    });
  });

  test('a whole float and a big integer go back as they came', () => {
    const line =
      '{"_version":"1.3.0","_payload":{"a":[10.0,10],"b":9007199254740993},"_type":{"a":["float","int"],"b":"int"}}';
    expect(encodeEnvelopeLike(decodeContent(line), envelopeType(line))).toBe(line);
  });

  test('what is too deep is refused both ways, and the limit itself passes', () => {
    const nest = (depth) => JSON.parse('['.repeat(depth) + ']'.repeat(depth));
    const loop: unknown[] = [];
    loop.push(loop);
    expect(across(nest(200))).toHaveProperty('content', nest(200));
    for (const payload of [nest(201), loop]) expect(() => encodeEnvelope(payload)).toThrow(/200 levels/);
    expect(() => decodeLine(relayLine('a', '['.repeat(2000)))).toThrow(/200 levels/);
  });

  test.each([
    ['true', 'True'],
    ['1.10', '1.1'],
    ['3e5', '300000.0'],
    ['{"a": [1.0, null]}', "{'a': [1.0, None]}"],
    ['5', undefined],
    ['2 lamps', undefined],
  ])("Summoner's clients would get %j as %j", (sent, arrives) => {
    expect(findAlteredString(encodeEnvelope({ list: ['fine', sent] }))?.arrives).toBe(arrives);
  });

  test("a line's size is that of the Python relay's escaping", () => {
    const relayed = '{"remote_addr": "a:1", "content": "\\"caf\\u00e9\\" \\ud83d\\ude00"}\n';
    expect(relayedBytes('a:1', '"café" 😀')).toBe(relayed.length);
  });
});

describe('framing', () => {
  function read(bytes: Uint8Array, cuts: number[], maxBytes: number) {
    const seen: string[] = [];
    const reader = new LineReader(
      { line: (text) => seen.push(text), skipped: (why) => seen.push(`\n${why}`) },
      maxBytes,
    );
    const edges = [0, ...cuts.map((cut) => cut % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
    for (const [index, edge] of edges.slice(1).entries()) reader.push(bytes.subarray(edges[index], edge));
    reader.end();
    return seen;
  }

  test('lines are the same under any split, and a long one costs only itself', () => {
    const line = fc.string({ unit: 'binary' }).map((text) => text.replaceAll('\n', ''));
    check(
      fc.property(fc.array(line), fc.array(fc.nat()), (lines, cuts) => {
        const bytes = Buffer.from(lines.map((text) => `${text}\n`).join(''));
        expect(read(bytes, cuts, 20)).toEqual(
          lines.map((text) => (Buffer.byteLength(text) > 20 ? '\ntoo_long' : text)),
        );
      }),
    );
  });

  test('invalid UTF-8 is skipped, and a last line needs no LF', () => {
    expect(read(Buffer.from([0xff, 10, 97]), [], 20)).toEqual(['\nbad_encoding', 'a']);
  });
});

describe('garbage', () => {
  test('is read or refused, and never crashes a parser', () => {
    const json = soup(
      '{',
      '}',
      '[',
      ']',
      '"',
      '\\',
      ':',
      ',',
      'NaN',
      '-Infinity',
      '1e999',
      '"_type"',
      '"int"',
    );
    const route = soup('--', '[', ']', '>', ',', '(', ')', '/not', '/all', 'A', ' ', '\n');
    const triggers = soup('\n', ' ', '\t', 'a', 'b', '#', 'constructor', '__proto__');
    const type = fc.oneof(fc.constantFrom('str', 'int', 'float', 'bool'), fc.jsonValue({ maxDepth: 2 }));
    check(
      fc.property(json, route, triggers, fc.oneof(json, fc.jsonValue()), type, (a, b, c, _payload, _type) => {
        const envelope = JSON.stringify({ _version: '1', _payload, _type });
        const reads = [
          () => decodeLine(a),
          () => decodeLine(relayLine('x', a)),
          () => decodeLine(relayLine('x', envelope)),
          () => findAlteredString(envelope),
          () => parseRoute(b),
          () => parseTriggers(c),
        ];
        expect(reads.filter((read) => !refusesCleanly(read))).toEqual([]);
      }),
      1000,
    );
  });

  test.each(['[', '"', '\\"', '"NaN', '0e-0', '1', '1_', ' ', '(', '(,', '--[', ',"', 'a\n '])(
    '%j, 64 KiB of it, hangs no parser',
    (piece) => {
      const text = piece.repeat(65_536 / piece.length);
      const typed = (_type) => JSON.stringify({ _version: '1', _payload: `${text}x`, _type });
      const reads = [
        () => decodeLine(`[NaN,${text}`),
        () => ['int', 'float', 'str'].map((type) => decodeContent(typed(type))),
        () => findAlteredString(typed('str')),
        () => parseRoute(text),
        () => parseTriggers(text),
      ];
      expect(reads.filter((read) => !refusesCleanly(read))).toEqual([]);
    },
  );
});
