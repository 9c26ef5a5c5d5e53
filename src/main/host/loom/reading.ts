import type { SentToModel, Shown } from '../../../api/loom.ts';
import { mapStrings } from '../../../base/map-strings.ts';
import { anyOf, watch } from '../../../base/node/feed.ts';
import { unknownTurn } from '../../../deployment/loom/journal.ts';
import { CallLog, readCall } from '../../../gateway/recording/call-log.ts';
import { sentFor } from '../../../model/loom/context.ts';
import type { Thread, ThreadUpdate } from '../../../model/loom/threads.ts';
import { maskStrings, publicForm } from '../../../store/loom/protect.ts';
import type { LoomContext } from './context.ts';

const SHOWN_LENGTH = 20_000;
/** A thread's first page is small, so that it shows at once however long the thread is. */
const FIRST_PAGE = 400;
const LARGEST_PAGE = 1600;

function show<T>(whole: T, uncut = false, withImages = false): Shown<T> {
  if (uncut) return { value: whole, clipped: false };
  const value = mapStrings(whole, (text) => {
    if (text.length <= SHOWN_LENGTH || (withImages && text.startsWith('data:image/'))) return text;
    return `${text.slice(0, SHOWN_LENGTH).toWellFormed()}… [${text.length.toLocaleString('en')} characters in all]`;
  });
  return { value, clipped: value !== whole };
}

export async function readEntries({ store, secrets }: LoomContext, ids: string[], whole?: boolean) {
  return (await store.loom.get(ids)).map((entry) => show(publicForm(entry, secrets), whole, true));
}

export async function readSent({ store, secrets }: LoomContext, id: string, whole?: boolean) {
  const path = (await store.loom.path(id)).map((entry) => publicForm(entry, secrets));
  if (path.at(-1)?.kind !== 'utterance') throw unknownTurn(id);
  const { call } = new CallLog(path);
  if (!call) return show<SentToModel>({ type: 'query', query: sentFor(path) }, whole);
  const { system, tools } = readCall(call);
  const declared = tools.map(({ name, description, parameters }) => ({ name, description, parameters }));
  // The body goes through JSON text, since the objects that keep a number's spelling cannot be sent to the window.
  const sent: SentToModel = JSON.parse(
    JSON.stringify({ type: 'request', body: call.body, system, tools: declared }),
  );
  return show(maskStrings(sent, secrets), whole);
}

/** Yields a thread's entries in brief, a page at a time, and then whatever is added or streamed. */
export async function* followThread(context: LoomContext, id: string, signal: AbortSignal | undefined) {
  const { store, journal, activity, secrets } = context;
  const threadId = (await journal.threadOf(id)).id;
  let after: string | undefined;
  let pageSize = FIRST_PAGE;
  let wake = () => {};
  /** They are read again only once something is stored, and not for each piece of a reply that streams. */
  let noted: Promise<ThreadUpdate['notes']> | undefined;

  const onStored = (changed: () => void) =>
    journal.changed.add(() => {
      noted = undefined;
      changed();
    });
  const onStreamed = (changed: () => void) =>
    activity.streamed.add((streaming) => streaming === threadId && changed());

  function subscribe(changed: () => void) {
    wake = changed;
    return anyOf(onStored, activity.changed.add, onStreamed)(changed);
  }

  async function read(): Promise<ThreadUpdate> {
    // Drafts are read before the entries. In the other order, a turn stored in between would be in neither.
    const drafts = activity.drafts(threadId);
    const runs = activity.snapshot().runs.filter((run) => run.threadId === threadId);
    noted ??= store.spans.ofThread(threadId);
    const [briefs, marks, notes, stored] = await Promise.all([
      store.loom.briefs(threadId, after, pageSize),
      store.loom.marks(threadId),
      noted,
      journal.threadOf(threadId),
    ]);
    const more = briefs.length === pageSize;
    after = briefs.at(-1)?.id ?? after;
    pageSize = Math.min(2 * pageSize, LARGEST_PAGE);
    if (more) wake();
    const thread: Thread = runs.length > 0 ? { ...stored, status: 'running' } : stored;
    const running = runs.map((run) => run.entityId);
    return { ...maskStrings({ thread, briefs, notes }, secrets), more, marks, running, drafts };
  }

  // Another thread's entries wake this feed too, so an update that repeats the last one is left out.
  let previous: string | undefined;
  for await (const update of watch(subscribe, read, { signal })) {
    const rest = JSON.stringify({ ...update, briefs: undefined });
    if (update.briefs.length > 0 || rest !== previous) yield update;
    previous = rest;
  }
}
