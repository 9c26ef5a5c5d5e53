import { ConclaveError } from '../../base/errors.ts';
import { Listeners } from '../../base/node/feed.ts';
import { costOf } from '../../llm/prices.ts';
import type { Entry } from '../../model/loom/entries.ts';
import type { Span, SpanLink } from '../../model/loom/spans.ts';
import type { Thread } from '../../model/loom/threads.ts';
import type { Attachments } from '../../store/loom/index.ts';
import { protect } from '../../store/loom/protect.ts';
import type { RemoteStore } from '../../store/remote.ts';
import type { Secrets } from '../../workspace/secrets/secrets.ts';

/** The one way into the stored loom: what goes in is priced and masked, and the views hear of it. */
export function openJournal(
  { store: { loom, spans }, secrets }: { store: RemoteStore; secrets: Secrets },
  changed = new Listeners(),
) {
  return {
    changed,

    async append(originals: Entry[], attachments: Omit<Attachments, 'exact'> = {}): Promise<void> {
      const { entries, exact } = protect(await Promise.all(originals.map(priced)), secrets);
      await loom.append(entries, { ...attachments, exact });
      changed.emit();
    },

    /** Takes spans whose texts are masked already, and says of each whether it was new. */
    addSpans: (added: (Span & { agent: string })[]) => spans.add(added).finally(() => changed.emit()),
    linkSpan: (link: SpanLink) => spans.link(link).finally(() => changed.emit()),
    cutSpans: (agent?: string) => spans.cut(agent).finally(() => changed.emit()),

    async mark(id: string, mark: Parameters<typeof loom.mark>[1]): Promise<void> {
      await loom.mark(id, mark);
      changed.emit();
    },

    /** Puts back the secrets of the threads that `agent` ran. Another agent may never have been granted them. */
    async unmask(entries: Entry[], agent: string): Promise<Entry[]> {
      const ids = entries.map((entry) => entry.id);
      const exact = new Map<string, Entry>();
      for (const { id, sealed } of await loom.exact(ids, agent))
        exact.set(id, JSON.parse(secrets.unseal(sealed).toString()));
      return entries.map((entry) => exact.get(entry.id) ?? entry);
    },

    /** The thread that holds a turn or an entity. */
    async threadOf(id: string): Promise<Thread> {
      const thread = await loom.threadOf(id);
      if (thread) return thread;
      throw unknownTurn(id);
    },
  };
}

export type Journal = ReturnType<typeof openJournal>;

export function unknownTurn(id: string): ConclaveError {
  return new ConclaveError('unknown_turn', `The loom has no turn "${id}".`, {
    hint: 'Copy the id from the loom view, or from `conclave loom show`.',
  });
}

async function priced(entry: Entry): Promise<Entry> {
  if (entry.kind !== 'utterance' || entry.cost !== undefined) return entry;
  const cost = await costOf(entry, entry.reply.usage);
  return cost === undefined ? entry : { ...entry, cost };
}
