/** `text` on one line of at most `length` characters. */
export function clip(text: string, length: number): string {
  const line = text.slice(0, length * 4).replace(/\s+/g, ' ');
  return line.length <= length && text.length <= length * 4 ? line : `${head(line, length - 1)}…`;
}

/** The start of `text`. Providers refuse half of a surrogate pair, which a plain slice can leave. */
export function head(text: string, length: number): string {
  return text.slice(0, length).toWellFormed();
}
