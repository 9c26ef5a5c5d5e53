import { CsvError, parse } from 'csv-parse/sync';
import { ConclaveError } from '../../../base/errors.ts';
import { parseExact } from '../../../base/exact-json.ts';
import { asText } from '../../../model/evaluation/definition.ts';
import { FORMULA_START } from '../../../model/messages/export.ts';
import { Lines } from './lines.ts';
import { type CaseTable, type Columns, plainName, type Values } from './rows.ts';

/** One record, with the lines that it takes up, counted from 1. */
interface CsvRecord {
  cells: string[];
  line: number;
  lastLine: number;
}

const DELIMITERS = [',', ';', '\t', '|'];
/** A file of one column has no delimiter, so a comma in it is text. No text holds this character. */
const NO_DELIMITER = '\0';
/** The header is looked for among this many rows, since a title and notes may stand above it. */
const HEADER_ROWS = 50;

/** `fault` is why the text could not be read to its end. */
function recordsOf(
  text: string,
  delimiter: string,
  most?: number,
): { records: CsvRecord[]; fault?: CsvError } {
  const records: CsvRecord[] = [];
  try {
    parse(text, {
      delimiter,
      record_delimiter: '\n',
      trim: true,
      relax_quotes: true,
      relax_column_count: true,
      to: most,
      on_record(cells, { lines }) {
        records.push({ cells, line: lineAfter(records), lastLine: lines });
        return cells;
      },
    });
    return { records };
  } catch (fault) {
    if (fault instanceof CsvError) return { records, fault };
    throw fault;
  }
}

const lineAfter = (records: CsvRecord[]) => (records.at(-1)?.lastLine ?? 0) + 1;
const filled = ({ cells }: CsvRecord) => cells.filter(Boolean).length;

/** Cases that were copied from a model's reply may still have its Markdown fence around them. */
const isFence = ({ cells }: CsvRecord) => cells.join() === '```';

/** The header is the row that names the input, or else the target, under whichever delimiter gives it most names. */
function findHeader(text: string, columns: Columns, file: string) {
  const candidates = DELIMITERS.flatMap((delimiter) =>
    recordsOf(text, delimiter, HEADER_ROWS).records.map((header) => ({ delimiter, header })),
  ).sort((a, b) => filled(b.header) - filled(a.header) || b.header.cells.length - a.header.cells.length);
  const marks = columns.input
    ? [[columns.input]]
    : [
        ['input', 'turns'],
        [columns.target ?? 'target', '__expected'],
      ];
  for (const names of marks.map((each) => each.map(plainName))) {
    const named = candidates.filter(({ header }) =>
      header.cells.some((cell) => names.includes(plainName(cell))),
    );
    // A first row that names two columns is the header, whatever a case further down may hold.
    const widest =
      named.find(({ header }) => header.line === 1 && filled(header) > 1 && names.includes('input')) ??
      named[0];
    // A case further down may have such a word in a cell too.
    const found = named
      .filter(
        ({ delimiter, header }) => delimiter === widest?.delimiter && filled(header) >= filled(widest.header),
      )
      .sort((a, b) => a.header.line - b.header.line)[0];
    if (found) return found.header.cells.length > 1 ? found : { ...found, delimiter: NO_DELIMITER };
  }
  const likely = candidates[0]?.header;
  const seen =
    likely && filled(likely) > 0 ? ` This row has: ${likely.cells.filter(Boolean).join(', ')}.` : '';
  throw new ConclaveError('no_header', `No row names a column "${columns.input ?? 'input'}".${seen}`, {
    where: { file, line: likely?.line },
    hint: 'Begin the file with the row "input,target", or name its columns in the evaluation, as in "columns: { input: question, target: answer }".',
  });
}

/** Apostrophes in front are looked past, so that a text which already has one gets another, and reads back. */
const isFormula = (text: string) => FORMULA_START.test(text.replace(/^'+/, ''));

/** A cell is text, unless it is a JSON object or list. */
export function readCell(cell: string): unknown {
  if (cell.startsWith("'") && isFormula(cell)) return cell.slice(1);
  if (!/^[[{]/.test(cell)) return cell;
  try {
    return parseExact(cell);
  } catch {
    return cell;
  }
}

function writeCell(value: unknown, delimiter: string): string {
  const text = value === undefined ? '' : asText(value);
  const inert = isFormula(text) && Number.isNaN(Number(text)) ? `'${text}` : text;
  const isPlain =
    !/["\r\n]|^\s|\s$/.test(inert) && !inert.includes(delimiter === NO_DELIMITER ? ',' : delimiter);
  return isPlain ? inert : `"${inert.replaceAll('"', '""')}"`;
}

export function readCsv(original: string, columns: Columns, file: string): CaseTable {
  const lines = new Lines(original);
  const { delimiter, header } = findHeader(lines.text, columns, file);
  const names = header.cells.slice(0, header.cells.findLastIndex(Boolean) + 1);
  const twice = names.find(
    (name, at) => name && names.findIndex((each) => plainName(each) === plainName(name)) < at,
  );
  if (twice) {
    throw new ConclaveError('bad_csv', `Two columns are named "${twice}".`, {
      where: { file, line: header.line },
      hint: 'Rename one.',
    });
  }
  const isHeader = ({ cells }: CsvRecord) => names.every((name, at) => cells[at] === name);
  const records = parseAll(lines.text, delimiter, file).filter(
    (record) => record.line > header.lastLine && filled(record) > 0 && !isHeader(record) && !isFence(record),
  );
  const rows = records.map(({ cells, line }) => {
    if (cells.slice(names.length).some(Boolean)) {
      throw new ConclaveError(
        'bad_csv',
        `This row has more cells than the header has names (${names.length}).`,
        {
          where: { file, line },
          hint: `Put a cell that holds "${delimiter}" in double quotes, or name the column.`,
        },
      );
    }
    const named = names.flatMap((name, at) => (name ? [[name, readCell(cells[at] ?? '')]] : []));
    return { line, values: Object.fromEntries(named) as Values };
  });

  function rewrite(changed: ReadonlyMap<number, Values | null>, added: Values[]): string {
    const given = [...changed.values(), ...added].flatMap((values) => Object.entries(values ?? {}));
    const all = [...names];
    for (const [name, value] of given) if (value !== undefined && !all.includes(name)) all.push(name);
    const isWidened = all.length > names.length;
    const separator = delimiter === NO_DELIMITER && isWidened ? ',' : delimiter;
    const rowOf = (values: Values, unnamed: string[] = []) =>
      all.map((name, at) => writeCell(name ? values[name] : unnamed[at], separator)).join(separator);

    const edits = records.flatMap((record, at) => {
      // Once a file has a second column, the commas in its first need quotes.
      const values = changed.has(at)
        ? changed.get(at)
        : separator === delimiter
          ? undefined
          : rows[at]?.values;
      return values === undefined ? [] : { ...record, text: values && rowOf(values, record.cells) };
    });
    if (isWidened)
      edits.push({ ...header, text: all.map((name) => writeCell(name, separator)).join(separator) });
    return lines.rewrite(
      edits,
      added.map((values) => rowOf(values)),
      (records.at(-1) ?? header).lastLine,
    );
  }
  return { rows, header: names.filter(Boolean), rewrite };
}

function parseAll(text: string, delimiter: string, file: string): CsvRecord[] {
  const { records, fault } = recordsOf(text, delimiter);
  if (!fault) return records;
  const isOpen = fault.code === 'CSV_QUOTE_NOT_CLOSED';
  const message = isOpen ? 'A quote is opened and never closed.' : 'A cell goes on after its closing quote.';
  throw new ConclaveError('bad_csv', message, {
    where: { file, line: lineAfter(records) },
    hint: 'Put the whole cell in double quotes, and write each quote inside it twice.',
    cause: fault,
  });
}
