import type {
  Batch,
  BatchedMessage,
  CallPlanner,
  PlannedCall,
  RealmCall,
  ReceiverOutcome,
} from '../../client/strand.ts';
import type { RealmChannel } from '../bridge/channel.ts';
import { codesOf, type FilterReply, uploadedIn } from '../bridge/realm.ts';

/** How far a message had got when Python did not know its next calls. `key` is Python's name for that. */
export interface UnplannedPoint {
  key: string;
  filtered: FilterReply;
  outcomes: ReceiverOutcome[][];
}

/** One strand's batches in a Python child. `resources/python/summoner/_bridge/batch.py` is the other half. */
export class Batches {
  readonly planner: CallPlanner;
  readonly #channel: RealmChannel;
  /** The id of the last call that the runtime has claimed. Ids count down, through all batches. */
  #claimed = 0;
  #onHalt = (_last: number) => {};

  constructor(channel: RealmChannel, planner: CallPlanner) {
    this.#channel = channel;
    this.planner = planner;
  }

  start(messages: BatchedMessage[], maySend: boolean): Batch {
    const { hooks, upload } = this.planner;
    const listed = messages.map(({ value, trace, showsState }) => [value, trace, showsState]);
    this.#channel.tell('batch', this.#claimed, codesOf(hooks), upload?.code, listed, maySend);
    const { promise: halted, resolve } = Promise.withResolvers<void>();
    let lastCall = -Infinity;
    this.#onHalt = (last) => {
      lastCall = last;
      resolve();
    };
    const isOpen = () => this.#claimed > lastCall;
    return {
      halted,
      get open() {
        return isOpen();
      },
    };
  }

  /** The result of the next call of the open batch. */
  claim<Result>(call: RealmCall): Promise<Result> {
    return this.#channel.claim(call, --this.#claimed);
  }

  /** Sends Python the calls that follow this point, so that the next message to reach it does not end its batch. */
  onHalted(last: number, unplanned: UnplannedPoint | null): void {
    this.#onHalt(last);
    if (!unplanned) return;
    const calls = this.planner.callsAfter(uploadedIn(unplanned.filtered), unplanned.outcomes);
    this.#channel.post('learn', unplanned.key, calls.map(encodeCall));
  }
}

function encodeCall(call: PlannedCall): unknown[] {
  switch (call.type) {
    case 'receive':
      return ['receive', codesOf(call.receivers)];
    case 'download':
      return ['download', call.gene.code, !Array.isArray(call.proposals), [...call.proposals]];
    case 'emit':
      return ['emit', call.sender.code, call.event, codesOf(call.hooks)];
    case 'readBack':
      return ['read_back'];
    case 'halt':
      return ['halt'];
  }
}
