// Turns a row of any file of cases into a case, and an edited case back into that row.

import { createHash } from 'node:crypto';
import { ConclaveError } from '../../../base/errors.ts';
import { withPlainNumbers } from '../../../base/exact-json.ts';
import { isRecord, type Json } from '../../../base/json.ts';
import {
  asText,
  type Case,
  type CaseContent,
  type EvaluationSettings,
  inputsOf,
  MOST_CASES,
} from '../../../model/evaluation/definition.ts';

export type Columns = NonNullable<EvaluationSettings['columns']>;
/** A row's values under the names that its file gives them. Numbers are exact, as from `parseExact`. */
export type Values = Record<string, unknown>;

export interface Row {
  line: number;
  values: Values;
}

/** The rows of one file, and the way to write it with some of them changed. */
export interface CaseTable {
  rows: Row[];
  /** The names of a CSV file's columns. Such a file cannot nest values. */
  header?: string[];
  /** `changed` has new values by the row's index, or null for a row that goes. All else stays as it was typed. */
  rewrite(changed: ReadonlyMap<number, Values | null>, added: Values[]): string;
}

/** One value of a row. It is `within` promptfoo's `vars` or Inspect's `metadata`, or else at the top. */
interface Cell {
  name: string;
  within?: string;
  value: unknown;
}

/** What each of a row's cells is. */
interface Layout {
  id?: Cell;
  target?: Cell;
  /** A list of all the inputs. */
  turns?: Cell;
  /** One cell that is the input, or several that are its fields. */
  input: Cell[];
  /** Set when no cell is named as the input, and this is the only one that could be. */
  assumed?: Cell;
  followUps: Cell[];
  fields: Cell[];
}

const NESTS = ['vars', 'metadata'];
const FOLLOW_UP = /^turn[ _-]?([2-9]|[1-9]\d+)$/;
/** Where promptfoo keeps a case's own checks. */
const CHECKS = /^(assert|__expected\d+)$/;
/** In promptfoo's `__expected`, a check of another type than equality starts with that type. */
const TYPED_CHECK =
  /^(not-)?(i?contains[\w-]*|equals|regex|starts-with|is-\w+|llm-rubric|grade|javascript|fn|python|similar|file)(\([\d.]+\))?(:|$)/;

const CHOICES_NOTE = 'The agent is not shown a case\'s "choices". Write them into its input.';
const FILE_NOTE = 'An input that starts with file:// is sent as that text, and the file is not read.';

/** A column's name as it is matched. */
export const plainName = (name: string): string => name.normalize().replace(/\s+/g, ' ').trim().toLowerCase();

const isGiven = ({ value }: Cell) => value !== undefined && value !== '';

function layoutOf(values: Values, columns: Columns): Layout {
  const cells = Object.entries(values).flatMap(([name, value]): Cell[] =>
    NESTS.includes(plainName(name)) && isRecord(value)
      ? Object.entries(value).map(([inner, item]) => ({ name: inner, within: name, value: item }))
      : [{ name, value }],
  );
  const byName = Map.groupBy(cells, ({ name }) => plainName(name));
  const find = (name: string) => byName.get(plainName(name))?.find(({ within }) => !within) ?? nested(name);
  const nested = (name: string) => byName.get(plainName(name))?.[0];

  const id = byName.get('id')?.find(({ within }) => !within);
  const target = columns.target ? find(columns.target) : (find('target') ?? find('__expected'));
  const named = find(columns.input ?? 'input');
  const turns = named && isGiven(named) ? undefined : cells.find(isListOfTurns);
  const turnNumber = ({ name }: Cell) => Number(FOLLOW_UP.exec(plainName(name))?.[1] ?? 0);
  const followUps = cells.filter(turnNumber).sort((a, b) => turnNumber(a) - turnNumber(b));
  const others = cells.filter((cell) => ![id, target, turns, named, ...followUps].includes(cell));

  const variables = others.filter(({ name, within }) =>
    byName.has('__expected') ? !name.startsWith('__') : plainName(within ?? '') === 'vars',
  );
  const unnamed = variables.length > 0 || others.length > 1 ? variables : others;
  const input = named ? [named] : turns || columns.input ? [] : unnamed;
  // Variables stay fields too, so that a scorer can name them.
  const fields = others.filter((cell) => input.length > 1 || cell !== input[0]);
  const assumed = input === others ? others[0] : undefined;
  return { id, target, turns, input, assumed, followUps, fields };
}

const isListOfTurns = ({ name, value }: Cell) => plainName(name) === 'turns' && Array.isArray(value);

/** Inspect's own solver would add these to the question. */
const isChoices = ({ name, value }: Cell) => name === 'choices' && Array.isArray(value);

/** Inspect may give an input as chat messages. Those that are all the user's are the turns of a conversation. */
function userTexts(input: unknown): string[] | undefined {
  const isUsers = (each: unknown) =>
    isRecord(each) && each.role === 'user' && typeof each.content === 'string';
  return Array.isArray(input) && input.length > 0 && input.every(isUsers)
    ? input.map(({ content }) => content)
    : undefined;
}

function inputsIn({ turns, input, followUps }: Layout): unknown[] {
  const later = followUps.filter(isGiven).map(({ value }) => value);
  if (turns) return [...(turns.value as unknown[]), ...later];
  if (!input.some(isGiven)) return [];
  const first = input.length > 1 ? objectOf(input) : input[0]?.value;
  return first === null ? [] : [...(userTexts(first) ?? [first]), ...later];
}

const objectOf = (cells: Cell[]) => Object.fromEntries(cells.filter(isGiven).map((c) => [c.name, c.value]));

/** Throws for a row with no input, and for an id that two rows have. */
export function readCases(rows: Row[], columns: Columns, file: string) {
  if (rows.length > MOST_CASES) {
    throw new ConclaveError('too_large', `There are ${rows.length} cases; the limit is ${MOST_CASES}.`, {
      where: { file },
      hint: 'Split them among several evaluations.',
    });
  }
  const lines = new Map<string, number>();
  const repeats = new Map<string, number>();
  const fieldNames = new Set<string>();
  const notes = new Set<string>();
  let withChecks = 0;

  const cases = rows.map(({ line, values }): Case => {
    const layout = layoutOf(values, columns);
    const exact = inputsIn(layout);
    const [input, ...followUps] = withPlainNumbers(exact) as Json[];
    if (input === undefined) throw noInput(layout, values, columns, { file, line });
    const spelt = JSON.stringify(exact);

    let id = layout.id && isGiven(layout.id) ? asText(layout.id.value ?? '').trim() : '';
    if (!id) {
      const digest = createHash('sha256').update(spelt.normalize()).digest('hex').slice(0, 8);
      const count = (repeats.get(digest) ?? 0) + 1;
      repeats.set(digest, count);
      id = count > 1 ? `${digest}-${count}` : digest;
    }
    if (lines.has(id)) {
      throw new ConclaveError('duplicate_case', `The case on line ${lines.get(id)} has the id "${id}" too.`, {
        where: { file, line },
        hint: 'Give each case an id of its own, or none.',
      });
    }
    lines.set(id, line);

    const { target, fields, assumed } = layout;
    if (assumed) notes.add(`No column is named input, so "${assumed.name}" is taken for it.`);
    const isCheck = target?.name === '__expected' && TYPED_CHECK.test(asText(target.value));
    if (isCheck || fields.some((cell) => isGiven(cell) && CHECKS.test(cell.name))) withChecks++;
    if (fields.some(isChoices) && !layout.input.some(isChoices)) notes.add(CHOICES_NOTE);
    if (layout.input.some(({ value }) => typeof value === 'string' && value.startsWith('file://')))
      notes.add(FILE_NOTE);
    for (const { name } of fields) fieldNames.add(name);
    const hasTarget = target && isGiven(target) && target.value !== null && !isCheck;
    return {
      id,
      input,
      ...(followUps.length > 0 && { followUps }),
      ...(hasTarget && { target: withPlainNumbers(target.value) }),
      fields: withPlainNumbers(objectOf(fields)) as Case['fields'],
      ...(spelt !== JSON.stringify([input, ...followUps]) && { exactInputs: spelt }),
    };
  });
  const unread = `promptfoo's own checks, on ${withChecks} of the cases, are not run. Only this evaluation's scorers are.`;
  if (withChecks > 0) notes.add(unread);
  return { cases, fields: [...fieldNames], notes: [...notes] };
}

function noInput(layout: Layout, values: Values, columns: Columns, where: { file: string; line: number }) {
  if (layout.turns || layout.input.length > 0)
    return new ConclaveError('no_input', 'This case has no input.', {
      where,
      hint: 'Fill it in, or remove the row.',
    });
  const found = Object.keys(values).join(', ') || 'nothing';
  return new ConclaveError(
    'no_input',
    `This case has nothing named "${columns.input ?? 'input'}". It has: ${found}.`,
    {
      where,
      hint: 'Say which is the input in the evaluation, as in "columns: { input: question }".',
    },
  );
}

/**
 * The values of a row that holds `content`, in the places where `template` has its own. `before` is the case that the
 * template holds, when that is the row being edited: what did not change then keeps its spelling.
 */
export function writeCase(
  content: CaseContent,
  template: Values,
  { columns, isFlat, before }: { columns: Columns; isFlat: boolean; before?: Case },
): Values {
  const layout = layoutOf(template, columns);
  const values: Values = before ? { ...template } : {};
  const differ = (a: unknown, b: unknown) => !before || JSON.stringify(a) !== JSON.stringify(b);
  function set({ name, within }: Omit<Cell, 'value'>, value: unknown): void {
    if (within) values[within] = { ...(values[within] as Values), [name]: value };
    else values[name] = value;
  }

  if (differ(content.id, before?.id) && (content.id !== undefined || !before))
    set(layout.id ?? { name: 'id' }, content.id);
  const inputs = inputsOf(content);
  const isInputChanged = differ(inputs, before && inputsOf(before));
  const isSpread = layout.input.length > 1 && isRecord(content.input) && inputs.length === 1;
  const inputCell = (layout.input.length === 1 && layout.input[0]) || { name: columns.input ?? 'input' };
  if (isInputChanged) {
    for (const cell of [...layout.input, ...layout.followUps, layout.turns ?? []].flat())
      set(cell, undefined);
    if (isSpread)
      for (const [name, value] of Object.entries(content.input ?? {}))
        set({ name, within: layout.input[0]?.within }, value);
    else if (inputs.length > 1 && !isFlat) set(layout.turns ?? { name: 'turns' }, inputs);
    else
      for (const [at, input] of inputs.entries())
        set(at === 0 ? inputCell : (layout.followUps[at - 1] ?? { name: `turn ${at + 1}` }), input);
  }
  if (differ(content.target, before?.target))
    set(layout.target ?? { name: columns.target ?? 'target' }, content.target);

  const fields = content.fields ?? before?.fields ?? {};
  for (const name of new Set([...Object.keys(before?.fields ?? {}), ...Object.keys(fields)])) {
    const cell = layout.fields.find((each) => plainName(each.name) === plainName(name));
    if (
      differ(fields[name], before?.fields[name]) &&
      !(isInputChanged && cell && layout.input.includes(cell))
    )
      set(cell ?? { name }, fields[name]);
  }
  return values;
}
