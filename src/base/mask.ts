export const MASK = '[secret]';

/** Anything shorter would match ordinary text everywhere, and so is refused as a secret. */
export const MIN_SECRET_LENGTH = 6;

export interface Masker {
  mask(text: string): string;
  /** The length of the longest end of `text` that could be the start of a secret. A stream holds that back. */
  pending(text: string): number;
}

/** Masks each value as it is written, and as it looks inside JSON, up to the two layers that the wire adds. */
export function createMasker(values: readonly string[]): Masker {
  const forms = [...new Set(values.flatMap(spellings))].sort((a, b) => b.length - a.length);
  return {
    mask: (text) => forms.reduce((masked, form) => masked.replaceAll(form, MASK), text),
    pending: (text) => Math.max(0, ...forms.map((form) => overlap(text, form))),
  };
}

function spellings(value: string): string[] {
  const quoted = (text: string) => JSON.stringify(text).slice(1, -1);
  const ascii = quoted(value).replace(
    /[^ -~]/g,
    (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
  // A terminal turns each LF into CRLF.
  return [value, value.replaceAll('\n', '\r\n'), quoted(value), quoted(quoted(value)), ascii, quoted(ascii)];
}

function overlap(text: string, form: string): number {
  for (let length = Math.min(text.length, form.length - 1); length > 0; length--) {
    if (text[text.length - length] === form[0] && text.endsWith(form.slice(0, length))) return length;
  }
  return 0;
}
