import { systemCode } from '../base/errors.ts';
import { printable } from '../base/printable.ts';

export { printable };

export interface JsonOption {
  json?: boolean;
}

export const jsonOption = ['--json', 'print JSON'] as const;

/** JSON escapes only the first 32 control characters, and a terminal obeys some of the others. */
export function printableJson(data: unknown, indent?: number): string {
  const json = JSON.stringify(data, null, indent) ?? '';
  return json.replace(/[\x7f-\x9f]/g, (char) => `\\u00${char.charCodeAt(0).toString(16)}`);
}

/** Prints `data` as JSON under `--json`, and otherwise as the string that `text` makes of it. */
export function print<T>({ json }: JsonOption, data: T, text: (data: T) => string): void {
  const output = json ? printableJson(data, 2) : printable(text(data));
  if (output) process.stdout.write(`${output}\n`);
}

/** A reader such as `head` may leave early, which is no failure. */
export function endWithReader(): void {
  process.stdout.on('error', (error) => {
    if (systemCode(error) !== 'EPIPE') throw error;
    process.exit();
  });
}

/** Progress goes to standard error, so that standard output can be piped. */
export function progress(line: string): void {
  process.stderr.write(`${printable(line)}\n`);
}

export function table(rows: string[][]): string {
  const widths = rows[0]?.map((_, column) =>
    rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0),
  );
  const line = (row: string[]) => row.map((cell, column) => cell.padEnd(widths?.[column] ?? 0)).join('  ');
  return rows.map((row) => line(row).trimEnd()).join('\n');
}
