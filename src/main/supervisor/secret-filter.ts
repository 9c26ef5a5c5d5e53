export interface SecretMask {
  /** Every spelling of every secret that `mask` hides. */
  values(): readonly string[];
  mask(text: string): string;
}

/** So short a start gives nothing away, and holding it back would hide a prompt or a typed letter. */
const harmlessChars = 3;

/** Masks a stream, in which a secret may be cut anywhere between two writes. */
export class SecretFilter {
  readonly #secrets: SecretMask;
  /** The end of the stream, while it may be the start of a secret. */
  #tail = '';
  /** How much of the tail has been let through already. */
  #shown = 0;

  constructor(secrets: SecretMask) {
    this.#secrets = secrets;
  }

  write(chunk: string): string {
    // A terminal ends lines with CRLF, also those inside a secret such as a private key.
    const spellings = this.#secrets.values().map((value) => [value, value.replace(/\n/g, '\r\n')] as const);
    const text = this.#tail + chunk;
    const cut = undecidedFrom(text, [...new Set(spellings.flat())]);

    const head = text.slice(0, cut);
    const shownHead = head.slice(0, this.#shown);
    let masked = head;
    for (const [value, inTerminal] of spellings) {
      if (inTerminal !== value) masked = masked.replaceAll(inTerminal, () => value);
    }
    masked = this.#secrets.mask(masked);
    let passed = masked.startsWith(shownHead) ? masked.slice(shownHead.length) : masked;

    this.#tail = text.slice(cut);
    this.#shown -= shownHead.length;
    if (this.#tail.length <= harmlessChars) {
      passed += this.#tail.slice(this.#shown);
      this.#shown = this.#tail.length;
    }
    return passed;
  }

  /** What was held back, now that nothing can follow it. */
  end(): string {
    const masked = this.#secrets.mask(this.#tail);
    const rest = masked === this.#tail ? masked.slice(this.#shown) : masked;
    this.#tail = '';
    this.#shown = 0;
    return rest;
  }
}

/** The offset from which more text could still make a secret of `text`; never inside a whole one. */
function undecidedFrom(text: string, secrets: string[]): number {
  let cut = text.length;
  for (const secret of secrets) {
    for (let at = Math.max(0, text.length - secret.length + 1); at < cut; at++) {
      if (text[at] === secret[0] && secret.startsWith(text.slice(at))) cut = at;
    }
  }
  for (const secret of secrets) {
    const at = text.indexOf(secret, cut - secret.length + 1);
    if (at !== -1 && at < cut) cut = at;
  }
  return cut;
}
