import type { Masker } from './mask.ts';

/** This much of a secret's start is let through, since holding it back would hide a prompt or a typed letter. */
const harmlessChars = 3;

/** Masks a stream, in which a secret may be cut anywhere between two writes. */
export class SecretFilter {
  readonly #secrets: Masker;
  /** The end of the stream, while it may be the start of a secret. */
  #tail = '';
  /** How much of the tail has been let through already. */
  #shown = 0;

  constructor(secrets: Masker) {
    this.#secrets = secrets;
  }

  write(chunk: string): string {
    const { mask, pending } = this.#secrets;
    const text = this.#tail + chunk;
    const whole = mask(text);
    let cut = text.length - pending(text);
    // The end of one secret may look like the start of another, and must not be parted from the rest.
    while (cut > 0 && cut < text.length && mask(text.slice(0, cut)) + mask(text.slice(cut)) !== whole) cut--;

    const head = text.slice(0, cut);
    const passed = this.#unseen(head, cut === text.length ? whole : mask(head));
    this.#tail = text.slice(cut);
    if (this.#tail.length > harmlessChars) return passed;
    const harmless = this.#tail.slice(this.#shown);
    this.#shown = this.#tail.length;
    return passed + harmless;
  }

  /** What was held back, now that nothing can follow it. */
  end(): string {
    const rest = this.#unseen(this.#tail, this.#secrets.mask(this.#tail));
    this.#tail = '';
    return rest;
  }

  #unseen(text: string, masked: string): string {
    const seen = text.slice(0, this.#shown);
    this.#shown -= seen.length;
    return masked.startsWith(seen) ? masked.slice(seen.length) : masked;
  }
}
