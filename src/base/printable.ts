/** Control characters but line feed and tab, and those that reorder the text around them. */
const deceptive = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Escapes the characters of untrusted text that could control a terminal or hide a word. */
export function printable(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(deceptive, (char) => {
    const hex = char.charCodeAt(0).toString(16);
    return hex.length > 2 ? `\\u${hex}` : `\\x${hex.padStart(2, '0')}`;
  });
}
