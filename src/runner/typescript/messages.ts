import type { RunOptions } from '../../client/config.ts';
import type { Logger } from '../../client/log.ts';
import type { Asked } from '../../client/strand.ts';
import type { StrandShape } from '../../model/agents/shape.ts';

// What a TypeScript strand's process and its agent's process tell each other, beyond what Python's does.

/** The descriptor, in the strand's process, of the socket that carries the realm's requests. */
export const REALM_FD = 3;
/** The descriptor of the socket that its engine uses. */
export const LINK_FD = 4;

/** The first argument of the process. The strand's own arguments follow it. */
export interface StrandStart {
  name: string;
  file: string;
  hasHost: boolean;
}

/** What the source passed to `createAgent` and to `run()`. */
export interface Hello {
  shape: StrandShape;
  options: Omit<RunOptions, 'signal'>;
}

/** The first argument of every request: the number of its call's signal, its trace, and the ask that it answers. */
export type CallTag =
  [signal: number, trace: string | null, asked: Asked['details'] | null | undefined] | null;

/** Each field's value is an envelope, which keeps the numbers that JSON would lose. */
export type LogCall = [level: keyof Logger, message: string, fields: [string, string][]];
