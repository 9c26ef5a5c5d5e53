import { eventIterator, oc, type } from '@orpc/contract';
import { z } from 'zod';
import type { ErrorInfo } from '../base/errors.ts';
import type { ProgramGraph } from '../model/loom/program-graph.ts';
import type { TurnNotes } from '../model/loom/spans.ts';

/** Where a program that Conclave did not start sends its spans. */
export interface SpanAddress {
  url: string;
  token: string;
  /** What OpenTelemetry's exporters read. */
  variables: Record<string, string>;
  /** Why the host is not listening there. */
  problem?: ErrorInfo;
}

/** A turn with all that its call and its spans say of who took it. */
export interface NotedTurn extends TurnNotes {
  id: string;
  line: string;
  /** The names of the tools that it called. */
  calls: string[];
}

const ofAgent = z.object({ agent: z.string() });

export const spansContract = {
  /** Null until `open` has been called once in this workspace. */
  address: oc.output(type<SpanAddress | null>()),
  /** Listens from now on, and at each later start. Port 0 picks a free one. */
  open: oc
    .input(z.object({ port: z.int().min(0).max(65_535).optional(), newToken: z.boolean().optional() }))
    .output(type<SpanAddress>()),
  /** Stops listening, and forgets the address and the token. */
  close: oc,
  /** The programs that have sent spans, agents of the workspace among them. */
  watchSenders: oc.output(eventIterator(type<string[]>())),
  graph: oc.input(ofAgent).output(type<ProgramGraph>()),
  watchGraph: oc.input(ofAgent).output(eventIterator(type<ProgramGraph>())),
  /** The turns of the thread that holds this turn or entity. */
  turns: oc.input(z.object({ id: z.string() })).output(type<NotedTurn[]>()),
};
