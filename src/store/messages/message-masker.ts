import { BoundedMap } from '../../base/bounded-map.ts';
import { createMasker, type Masker } from '../../base/mask.ts';
import { SecretFilter } from '../../base/secret-filter.ts';
import { askingLine, readAsking } from '../../model/asking/wire.ts';

const KEPT_STREAMS = 10_000;

/** Masks messages in their order, since a secret in a streamed answer may be cut across several of them. */
export class MessageMasker {
  /** By the id of the ask. */
  readonly #streams = new BoundedMap<string, SecretFilter>(KEPT_STREAMS);
  /** Missing while there is no secret. */
  #masker: Masker | undefined;

  use(secrets: string[]): void {
    this.#masker = secrets.length > 0 ? createMasker(secrets) : undefined;
  }

  text(text: string): string {
    return this.#masker?.mask(text) ?? text;
  }

  /** The end of a streamed piece that may begin a secret is stored with the next piece, if one comes. */
  content(content: string): string {
    const piece = this.#masker && content.includes('conclave.text') ? readAsking(content) : undefined;
    if (piece?.kind !== 'conclave.text') return this.text(content);
    const stream =
      this.#streams.get(piece.id) ??
      new SecretFilter({
        mask: (text) => this.text(text),
        pending: (text) => this.#masker?.pending(text) ?? 0,
      });
    this.#streams.set(piece.id, stream);
    const text = stream.write(piece.text);
    return this.text(text === piece.text ? content : askingLine({ ...piece, text }));
  }
}
