import type { Handling } from '../model/messages/message.ts';

/** `at` is in milliseconds since 1970. */
export type RelayEvent =
  /** Whole envelopes, each ending in LF, exactly as peers got them. The bytes are shared: do not change them. */
  | { type: 'relayed'; at: number; envelopes: Buffer }
  /** A line that went to no one. */
  | { type: 'dropped'; at: number; address: string; reason: string }
  | { type: 'joined'; at: number; address: string }
  /** `reason` is set when the relay ended the connection. */
  | { type: 'left'; at: number; address: string; reason?: string };

/** A `RelayEvent` with the further fields that only the host uses. */
export type HubEvent = RelayEvent &
  (
    | {
        type: 'relayed';
        handling?: Handling[];
        /** What the sender of an edited line wrote. */
        original?: string;
        /** The envelopes came from another relay. */
        foreign?: true;
      }
    /** `content` is missing when the line could not be read. */
    | { type: 'dropped'; content?: string }
    | { type: 'joined'; name?: string }
    | { type: 'left' }
  );

/** A line on its way through the relay, offered to the interceptor. */
export interface InterceptedLine {
  readonly address: string;
  readonly content: string;
  /**
   * Relays it under its sender's address, even if that peer has left. Call it twice to duplicate the line.
   * Throws `too_long` or `bad_line` for `content` that cannot be relayed.
   */
  release(change?: { content?: string; handling?: Handling[] }): void;
  /** Reports that the line will never be relayed. */
  drop(reason: string): void;
}

/** Returns true to take the line. It must then call the line's `release` or `drop`, now or later. */
export type Interceptor = (line: InterceptedLine) => boolean;
