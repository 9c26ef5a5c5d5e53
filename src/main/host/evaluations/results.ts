import { ConclaveError } from '../../../base/errors.ts';
import { threadsIn } from '../../../evaluation/trial/threads.ts';
import { readAsking } from '../../../model/asking/wire.ts';
import type { StrandTrail } from '../../../model/debugger/trail.ts';
import { type RunResults, type StoredRecord, trailsOf } from '../../../model/evaluation/runs.ts';
import {
  type ResultDetails,
  type ResultKey,
  type ResultThread,
  textsOfCase,
} from '../../../model/evaluation/views.ts';

/** One result in full. */
export function detailsOf(
  { run, cases, results }: RunResults,
  key: ResultKey,
  record: StoredRecord,
): ResultDetails {
  const repeats = results.filter(({ caseId }) => caseId === key.caseId);
  const result = repeats.find(({ repeat }) => repeat === key.repeat);
  const asked = cases.find(({ id }) => id === key.caseId);
  if (!result || !asked) throw new ConclaveError('unknown_case', `Run ${run.id} has no such result.`);
  return {
    run,
    case: textsOfCase(asked),
    result,
    repeats: repeats.map(({ repeat, outcome }) => ({ repeat, outcome })),
    trails: trailsOf(record).flatMap(({ strands }) => strands.map(withoutWire)),
    threads: threadsOf(record),
  };
}

/** The lines that carry an ask or its answer only repeat the steps beside them, and no history has their ids. */
function withoutWire(strand: StrandTrail): StrandTrail {
  const steps = strand.steps.filter((step) => step.type !== 'sent' || !readAsking(step.content));
  return { ...strand, steps };
}

function threadsOf({ entries, withAncestors }: StoredRecord): ResultThread[] {
  return [...Map.groupBy(entries, ({ entityId }) => entityId).values()].flatMap((own) => {
    const lastTurnId = own.findLast(({ kind }) => kind === 'utterance')?.id ?? '';
    const startId = own.findLast(({ kind }) => kind === 'intent')?.id ?? lastTurnId;
    return threadsIn(own, withAncestors).map((thread) => ({ ...thread, startId, lastTurnId }));
  });
}
