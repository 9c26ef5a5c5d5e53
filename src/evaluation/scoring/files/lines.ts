/** Puts `text` in the place of some whole lines, counted from 1. With null they go. */
export interface LineEdit {
  line: number;
  lastLine: number;
  text: string | null;
}

/** A file's text, whose lines can be replaced while every other keeps its own line end. */
export class Lines {
  /** With LF line ends. */
  readonly text: string;
  readonly #original: string;
  readonly #end: string;

  constructor(original: string) {
    this.text = original.replace(/\r\n?/g, '\n');
    this.#original = original;
    this.#end = /\r\n?|\n/.exec(original)?.[0] ?? '\n';
  }

  /** The `added` lines follow the line `after`. */
  rewrite(edits: LineEdit[], added: string[], after: number): string {
    const lines = this.#original.split(/(?<=\n|\r(?!\n))/);
    for (const { line, lastLine, text } of edits) {
      lines.fill('', line - 1, lastLine);
      if (text !== null) lines[line - 1] = text + this.#end;
    }
    const head = lines.slice(0, after).join('');
    const gap = added.length > 0 && /[^\r\n]$/.test(head) ? this.#end : '';
    return head + gap + added.map((text) => text + this.#end).join('') + lines.slice(after).join('');
  }

  /** Gives a text with LF line ends those of this file. */
  withOwnEnds(text: string): string {
    return text.replaceAll('\n', this.#end);
  }
}
