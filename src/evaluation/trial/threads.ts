import type { TrialEvent, TrialThread } from '../../model/evaluation/trial.ts';
import { describeEnding, errorsIn } from '../../model/loom/briefs.ts';
import { describeRecord } from '../../model/loom/context.ts';
import type { Entry } from '../../model/loom/entries.ts';
import { addTotals, noTotals, turnTotals } from '../../model/loom/threads.ts';

/** A report holds every thread of a trial, so each text in it is cut to this length. */
const LONGEST_TEXT = 2000;

const cut = (text: string) =>
  text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT).toWellFormed()}…` : text;

/** What each entity did in some entries. `earlier` are the entries before them, which name the entities. */
export function threadsIn(entries: Entry[], earlier: Entry[]): TrialThread[] {
  const identities = [...earlier, ...entries].filter((entry) => entry.kind === 'identity');
  return [...Map.groupBy(entries, ({ entityId }) => entityId)].flatMap(([entityId, own]) => {
    const turns = own.filter((entry) => entry.kind === 'utterance');
    if (turns.length === 0) return [];
    const totals = turns
      .map((turn) => turnTotals(turn, turn.reply.usage, turn.reply.estimated))
      .reduce(addTotals, noTotals);
    return {
      agent: identities.find((identity) => identity.entityId === entityId)?.agent ?? '',
      models: [...new Set(turns.map(({ model }) => model))],
      totals: { ...totals, errors: own.reduce((sum, entry) => sum + errorsIn(entry), 0) },
      events: own.flatMap(eventsOf).map((event) => ({ ...event, text: cut(event.text) })),
    };
  });
}

function eventsOf(entry: Entry): TrialEvent[] {
  switch (entry.kind) {
    case 'intent':
      return entry.text ? [{ type: 'intent', text: entry.text }] : [];
    case 'utterance': {
      const { text, calls } = entry.reply;
      return [
        ...(text?.trim() ? [{ type: 'reply', text } as const] : []),
        ...calls.map(({ gate, args }) => ({ type: 'call', text: `${gate}(${args})` }) as const),
      ];
    }
    case 'observation':
      // The result of `done` only repeats its argument.
      return entry.gates
        .filter(({ gate, error }) => gate !== 'done' || error)
        .map((record) => ({ type: record.error ? 'error' : 'result', text: describeRecord(record) }));
    case 'end':
      return entry.ending.status === 'completed'
        ? []
        : [{ type: 'error', text: describeEnding(entry.ending) }];
    default:
      return [];
  }
}
