import type { z } from 'zod';

/** One kind of message between an agent's process and the host. Its receiver checks it against `body`. */
export interface Topic<Body, Reply = void> {
  readonly name: string;
  readonly body: z.ZodType<Body>;
  /** Never set; it only carries the reply's type. */
  readonly reply?: Reply;
}

export function topic<Body, Reply = void>(name: string, body: z.ZodType<Body>): Topic<Body, Reply> {
  return { name, body };
}
