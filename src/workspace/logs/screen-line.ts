import { stripVTControlCharacters } from 'node:util';

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what a terminal obeys.
const cursorControl = /([\b\r]|\x1b\[\d*[CDGJKP@])/;
/** A cursor is never moved further right than this, whatever a program asks. */
const MAX_COLUMN = 1000;

/**
 * The plain text that one line of terminal output leaves on the screen: without colours, with what was typed
 * and then corrected as it ended up, and with only the last drawing of a progress bar.
 */
export function asLeftOnScreen(line: string): string {
  const parts = line.trimEnd().split(cursorControl);
  if (parts.length === 1) return plain(line).trimEnd();

  let cells: string[] = [];
  let column = 0;
  let redrawing = false;
  for (const [at, part] of parts.entries()) {
    if (at % 2 === 0) {
      const text = plain(part);
      if (text && redrawing) cells = [];
      if (text) redrawing = false;
      for (const char of text) cells[column++] = char;
      continue;
    }
    const given = Number(part.slice(2, -1));
    const count = Math.min(given || 1, MAX_COLUMN);
    redrawing = part === '\r';
    switch (part.at(-1)) {
      case '\r':
        column = 0;
        break;
      case '\b':
      case 'D':
        column = Math.max(0, column - count);
        break;
      case 'C':
        column = Math.min(column + count, Math.max(cells.length, MAX_COLUMN));
        break;
      case 'G':
        column = count - 1;
        break;
      case 'P':
        cells.splice(column, count);
        break;
      case '@':
        if (cells.length < MAX_COLUMN) cells.splice(column, 0, ...' '.repeat(count));
        break;
      default:
        // K and J erase from the cursor on, up to it, or all.
        if (given === 1) cells.fill(' ', 0, column + 1);
        else cells.length = given === 0 ? Math.min(cells.length, column) : 0;
    }
  }
  return Array.from(cells, (cell) => cell ?? ' ')
    .join('')
    .trimEnd();
}

const plain = (text: string) => stripVTControlCharacters(text).replace(/[^\P{Cc}\t]/gu, '');
