export const MASK = '[secret]';

/** Anything shorter would match ordinary text everywhere, and so is refused as a secret. */
export const MIN_SECRET_LENGTH = 6;

export interface Masker {
  mask(text: string): string;
  /** The length of the longest end of `text` that could be the start of a secret. A stream holds that back. */
  pending(text: string): number;
}

/** The longer stand-ins that local servers and their guides tell people to use as a key. */
const placeholderPhrases =
  /^(?:sk-)?(?:no[-_ ]?(?:api[-_ ]?)?key[-_ ]?(?:required|needed)|not[-_ ]?(?:required|needed|necessary|a[-_ ]real[-_ ]key)|(?:your|dummy|fake|placeholder)[-_ ]?(?:api[-_ ]?)?key(?:[-_ ]?here)?)$/i;

/**
 * Whether a model's key is only a stand-in, such as `ollama`, `none` or `lm-studio`, for a server that takes any.
 * No provider issues such a key, and masking one would destroy that word in every thread.
 */
export function isPlaceholderKey(key: string): boolean {
  const word = key.trim();
  return word.length < MIN_SECRET_LENGTH || /^[a-z _.-]{1,11}$/i.test(word) || placeholderPhrases.test(word);
}

/** Masks each value as it is written, and as JSON, Python, Node or a URL would print it. */
export function createMasker(values: readonly string[]): Masker {
  const forms = [...new Set(values.flatMap(spellings))].sort((a, b) => b.length - a.length);
  return {
    mask: (text) => forms.reduce((masked, form) => masked.replaceAll(form, MASK), text),
    pending: (text) => Math.max(0, ...forms.map((form) => overlap(text, form))),
  };
}

const hex = (code: number, digits: number) => code.toString(16).padStart(digits, '0');
const inJson = (text: string) => JSON.stringify(text).slice(1, -1);
const inDoubleQuotes = (text: string) =>
  inJson(text)
    .replaceAll('\\"', '"')
    .replace(/\\u00([01][\da-f])/g, '\\x$1');
const inSingleQuotes = (text: string) => inDoubleQuotes(text).replaceAll("'", "\\'");
const asBytes = (text: string) =>
  text.replace(/[^\0-~]+/g, (run) =>
    [...new TextEncoder().encode(run)].map((byte) => `\\x${hex(byte, 2)}`).join(''),
  );

/** How a value looks inside a quoted string: in JSON, and in Python's `repr` or Node's `inspect`. */
const quotings = [
  (text: string) => text,
  inJson,
  (text: string) => inJson(text).replace(/[^ -~]/g, (char) => `\\u${hex(char.charCodeAt(0), 4)}`),
  inDoubleQuotes,
  inSingleQuotes,
  (text: string) => asBytes(inDoubleQuotes(text)),
  (text: string) => asBytes(inSingleQuotes(text)),
];

function spellings(stored: string): string[] {
  // Programs strip the blanks that a paste left around a key.
  const value = stored.trim().length < MIN_SECRET_LENGTH ? stored : stored.trim();
  const quote = (texts: string[]) => [...new Set(texts.flatMap((text) => quotings.map((way) => way(text))))];
  // A logger or an indent may come between the lines of a PEM key. Lines with blanks are ordinary text.
  const lines = value.split('\n').map((line) => line.trim());
  const inUrl = new URLSearchParams({ value }).toString().slice('value='.length);
  return [
    // A printed object may be sent as text, and the wire adds a layer of its own.
    ...quote(quote([value])),
    // A terminal turns each LF into CRLF.
    value.replaceAll('\n', '\r\n'),
    ...lines.filter((line) => /^\S{16,}$/.test(line)),
    inUrl,
    inUrl.replaceAll('+', '%20'),
  ];
}

function overlap(text: string, form: string): number {
  for (let length = Math.min(text.length, form.length - 1); length > 0; length--) {
    if (text[text.length - length] === form[0] && text.endsWith(form.slice(0, length))) return length;
  }
  return 0;
}
