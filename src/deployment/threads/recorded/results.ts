import { callKey, keyMessages, resultFor } from '../../../gateway/forks/edit.ts';
import { type WholeCall, wholeCalls } from '../../../gateway/forks/history.ts';
import type { LlmCall, LlmMessage } from '../../../llm/index.ts';
import type { Entry } from '../../../model/loom/entries.ts';
import { isResultTool } from '../../../model/loom/spans.ts';

interface Recorded {
  result: LlmMessage;
  /** The turn that made the call, and the one that was sent its result. */
  step?: { from: WholeCall; to: WholeCall };
}

/** The results that some recorded conversations' tools gave, for a fork that calls them in the same way. */
export class RecordedResults {
  /** By a message's key, which counts how often the call has been made, and by the call's key alone. */
  readonly #byKey = new Map<string, Recorded>();
  readonly #outputTools = new Set<string>();
  readonly #answeredTools = new Set<string>();

  /** A later path's results win. */
  constructor(paths: Entry[][]) {
    for (const path of paths) {
      let from: WholeCall | undefined;
      const seen = new Set<string>();
      for (const to of wholeCalls(path)) {
        const made = new Set(from?.reply.calls?.map(callKey));
        for (const { key, call, message } of keyMessages(to.request.messages)) {
          if (!call) continue;
          this.#answeredTools.add(call.gate);
          const isNew = from && !seen.has(key) && made.has(callKey(call));
          const step = from && isNew ? { from, to } : this.#byKey.get(key)?.step;
          seen.add(key);
          this.#byKey.set(key, { result: message, step }).set(callKey(call), { result: message, step });
        }
        if (to.turn.reply.stop !== 'aborted') from = to;
      }
      const completed = new Set(
        path.map((entry) => entry.kind === 'end' && entry.ending.status === 'completed' && entry.turnId),
      );
      for (const entry of path)
        if (entry.kind === 'utterance' && completed.has(entry.id))
          for (const { gate } of entry.reply.calls) this.#outputTools.add(gate);
    }
  }

  /** The recorded result of a call that the last reply in `history` has made. */
  find(call: LlmCall, history: LlmMessage[]): Recorded | undefined {
    const keyed = keyMessages([...history, resultFor(call, '')]);
    const found = this.#byKey.get(keyed.at(-1)?.key ?? '') ?? this.#byKey.get(callKey(call));
    if (!found) return undefined;
    const { text, images, isError } = found.result;
    return { ...found, result: { ...resultFor(call, text), images, isError } };
  }

  /**
   * Whether the program took a call of this tool as its answer, as one does that wants structured output. A
   * program also ends on an ordinary tool's call when it runs out of steps, but it has sent that tool's results before.
   */
  isOutput({ gate }: LlmCall): boolean {
    return this.#outputTools.has(gate) && (isResultTool(gate) || !this.#answeredTools.has(gate));
  }
}
