import { ConclaveError } from '../../../base/errors.ts';
import { maskKeyForms } from '../../../base/key-forms.ts';
import type { Entry } from '../../../model/loom/entries.ts';
import type { Mark } from '../../../model/loom/threads.ts';
import type { ExportScope } from '../../../model/loom/transfer.ts';
import { publicForm } from '../../../store/loom/protect.ts';
import type { RemoteStore } from '../../../store/remote.ts';
import type { Secrets } from '../../../workspace/secrets/secrets.ts';
import { unknownTurn } from '../journal.ts';

export interface Source {
  store: RemoteStore;
  secrets: Secrets;
}

export interface WholeThread {
  entries: Entry[];
  marks: Record<string, Mark>;
}

const PAGE = 2000;

/** What leaves the workspace also loses whatever looks like a well-known kind of key, stored or not. */
export const exportForm = (entry: Entry, { secrets }: Source): Entry =>
  publicForm(entry, { mask: (text) => maskKeyForms(secrets.mask(text)) });

/** The threads in scope, oldest first and one at a time, as they may leave the workspace. */
export async function* threadsIn(source: Source, scope: ExportScope): AsyncGenerator<WholeThread> {
  const { loom } = source.store;
  for (const threadId of await idsIn(source, scope)) {
    const entries: Entry[] = [];
    for (let full = true; full; ) {
      const page = await loom.list({ threadId, after: entries.at(-1)?.id, limit: PAGE });
      entries.push(...page.map((entry) => exportForm(entry, source)));
      full = page.length === PAGE;
    }
    yield { entries, marks: await loom.marks(threadId) };
  }
}

async function idsIn(
  { store: { loom } }: Source,
  { thread, agent, request }: ExportScope,
): Promise<string[]> {
  if (request !== undefined) {
    const ids = new Set((await loom.ofRequest(request)).map(({ threadId }) => threadId));
    if (ids.size > 0) return [...ids];
    throw new ConclaveError('no_threads', `The loom has no turn of a request with the id "${request}".`, {
      hint: '`conclave requests` lists the latest.',
    });
  }
  if (thread !== undefined) {
    const found = await loom.threadOf(thread);
    if (!found) throw unknownTurn(thread);
    return [found.id];
  }
  const ids = await loom.threadIds(agent?.replace(/^agent_/, ''));
  if (ids.length > 0 || agent === undefined) return ids;
  throw new ConclaveError('no_threads', `The loom has no thread of an agent named "${agent}".`, {
    hint: '`conclave ls` lists the agents.',
  });
}
