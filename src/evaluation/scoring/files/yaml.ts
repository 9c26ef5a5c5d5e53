import { isDeepStrictEqual } from 'node:util';
import { diff3Merge } from 'node-diff3';
import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from 'yaml';
import { ConclaveError, errorInfo, type SourcePlace } from '../../../base/errors.ts';
import { withPlainNumbers } from '../../../base/exact-json.ts';
import { isRecord } from '../../../base/json.ts';
import { rowOf } from './json.ts';
import { Lines } from './lines.ts';
import type { CaseTable } from './rows.ts';

export type YamlPath = (string | number)[];

/** Long texts stay on their lines, where people can search for them. */
export const YAML_STYLE = { lineWidth: 0 };

/** A YAML file that a person wrote, which can be edited with its comments and layout kept. */
export class YamlFile {
  readonly value: unknown;

  readonly #file: string;
  readonly #lines: Lines;
  readonly #counter = new LineCounter();
  readonly #document: Document;

  constructor(original: string, file: string) {
    this.#file = file;
    this.#lines = new Lines(original);
    this.#document = parseYaml(this.#lines.text, this.#counter);
    const [fault] = this.#document.errors;
    try {
      if (fault) throw fault;
      this.value = this.#document.toJS();
      // An alias can make a value that holds itself, which this refuses.
      JSON.stringify(this.value);
    } catch (cause) {
      const reason = errorInfo(cause).message.split('\n')[0]?.replace(/\.$/, '');
      throw new ConclaveError('bad_yaml', `This is not valid YAML: ${reason}.`, {
        where: { file, line: fault && this.#counter.linePos(fault.pos[0]).line },
        hint: 'Indent with spaces, and put a text that holds ": " or starts with a sign in quotes.',
        cause,
      });
    }
  }

  /** The place of the value at `path`, or of the nearest one around it. */
  placeOf(path: readonly PropertyKey[]): SourcePlace {
    const node = this.#document.getIn(path, true);
    if (isNode(node) && node.range)
      return { file: this.#file, line: this.#counter.linePos(node.range[0]).line };
    return path.length > 0 ? this.placeOf(path.slice(0, -1)) : { file: this.#file };
  }

  /** The text with these values set, in order. One that is undefined is removed. */
  withValues(changes: [YamlPath, unknown][]): string {
    const document = this.#document.clone();
    const before = document.toString(YAML_STYLE);
    for (const [path, value] of changes) assign(document, path, withPlainNumbers(value));
    const after = this.#spell(document);
    // The library respells the whole file, so only the lines that the edit changed are taken from it.
    const [ours, base, theirs] = [after, before, this.#lines.text].map((text) => text.split('\n'));
    const merged = diff3Merge(ours ?? [], base ?? [], theirs ?? [])
      .flatMap(({ ok, conflict }) => ok ?? conflict?.a ?? [])
      .join('\n');
    const check = parseYaml(merged);
    const isFaithful = check.errors.length === 0 && isDeepStrictEqual(check.toJS(), parseYaml(after).toJS());
    return this.#lines.withOwnEnds(isFaithful ? merged : after);
  }

  #spell(document: Document): string {
    try {
      return document.toString(YAML_STYLE);
    } catch (cause) {
      throw new ConclaveError('cannot_edit', 'Another part of the file refers to this one by its anchor.', {
        where: { file: this.#file },
        hint: 'Nothing was written. Make this edit in the file itself.',
        cause,
      });
    }
  }

  /** The cases in the list at `path`. */
  table(path: YamlPath, items: unknown[]): CaseTable {
    return {
      rows: items.map((item, at) => rowOf(item, this.#file, this.placeOf([...path, at]).line ?? 1)),
      rewrite: (changed, added) =>
        this.withValues([
          ...added.map((values, at): [YamlPath, unknown] => [[...path, items.length + at], values]),
          // The last rows go first, so that a removal moves no row that is still to be edited.
          ...[...changed]
            .sort(([a], [b]) => b - a)
            .map(([at, values]): [YamlPath, unknown] => [[...path, at], values ?? undefined]),
        ]),
    };
  }
}

/** A number that would lose digits, such as an order's `00123` or a long id, is read as the text that was typed. */
function parseYaml(text: string, lineCounter?: LineCounter): Document {
  const document = parseDocument(text, { lineCounter, prettyErrors: false, merge: true });
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value === 'number' && /^0\d+$|^-?\d{16,}$/.test(node.source ?? ''))
        node.value = node.source;
    },
  });
  return document;
}

/** Changes only the scalars that differ, so that the comments on the others stay. */
function assign(document: Document, path: YamlPath, value: unknown): void {
  const node = document.getIn(path, true);
  if (value === undefined) {
    if (node !== undefined) document.deleteIn(path);
  } else if (isMap(node) && isRecord(value)) {
    const keys = new Set([...Object.keys(node.toJSON()), ...Object.keys(value)]);
    for (const key of keys) assign(document, [...path, key], value[key]);
  } else if (isSeq(node) && Array.isArray(value)) {
    node.items.splice(value.length);
    for (const [at, item] of value.entries()) assign(document, [...path, at], item);
  } else if (isScalar(node) && typeof node.value === typeof value && typeof value !== 'object') {
    node.value = value;
  } else if (!isNode(node) || !isDeepStrictEqual(node.toJS(document), value)) {
    const parent = document.getIn(path.slice(0, -1), true);
    const siblings = isSeq(parent) ? parent.items : [];
    // A list written as `[]` is empty for now, and not meant to hold its cases on one line.
    if (isSeq(parent) && siblings.length === 0) parent.flow = false;
    const last = siblings.at(-1);
    const created = document.createNode(value, {
      flow: isMap(last) && last.flow,
      aliasDuplicateObjects: false,
    });
    document.setIn(path, Object.assign(created, isNode(node) && { comment: node.comment }));
  }
}
