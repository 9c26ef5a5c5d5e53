import type {
  Call,
  Entry,
  GateRecord,
  ObservationEntry,
  Output,
  Presentation,
} from '../../model/loom/entries.ts';
import type { Gate } from '../gates/gate.ts';
import type { GateDispatcher } from '../run/gate-dispatcher.ts';

export type Observed = Pick<ObservationEntry, 'gates' | 'outputs'>;

/** What an entity works in. It lasts as long as the entity. */
export interface MediumSession {
  /** Gates that the medium brings itself. */
  readonly gates: readonly Gate[];
  present(gates: readonly Gate[]): Presentation;
  /** Carries out one call of an utterance. Returns an output unless the call's gate record says it all. */
  act(call: Call, dispatcher: GateDispatcher, signal: AbortSignal): Promise<Output | undefined>;
  /** Takes on the state that a thread had reached, without running any gate. */
  restore(path: readonly Entry[]): Promise<void>;
  /** What the turn after the restored ones would have observed, had its gates given `records`. */
  amend(calls: readonly Call[], observed: Observed, records: GateRecord[]): Promise<Observed>;
  close(): Promise<void>;
}

/** Each gate is a tool, and there is no state but the messages. */
export const conversation: MediumSession = {
  gates: [],
  present: (gates) => ({
    tools: gates.map(({ name, description, parameters }) => ({ name, description, parameters })),
    toolChoice: 'auto',
  }),
  act: async (call, dispatcher) => void (await dispatcher.dispatch(call)),
  async restore() {},
  amend: async (_, { outputs }, gates) => ({ gates, outputs }),
  async close() {},
};
