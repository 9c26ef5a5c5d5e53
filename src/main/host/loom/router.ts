import { implement } from '@orpc/server';
import { loomContract } from '../../../api/loom.ts';
import { anyOf, watch } from '../../../base/node/feed.ts';
import { followSharedLoom } from '../../../deployment/loom/sharing.ts';
import { exportLoom } from '../../../deployment/loom/transfer/export.ts';
import { importLoom } from '../../../deployment/loom/transfer/import.ts';
import type { ThreadLauncher } from '../../../deployment/threads/launcher.ts';
import type { ThreadFilter } from '../../../model/loom/threads.ts';
import { maskStrings, publicForm } from '../../../store/loom/protect.ts';
import type { LoomContext } from './context.ts';
import { followThread, readEntries, readSent } from './reading.ts';
import { saveAgent } from './save-agent.ts';

export function loomRouter(context: LoomContext, launcher: ThreadLauncher) {
  const { store, secrets, journal, activity, providers, deployment } = context;
  const api = implement(loomContract);

  async function find(filter: ThreadFilter & { limit: number }) {
    const running = activity.snapshot().runs.map((run) => run.threadId);
    return maskStrings(await store.loom.find({ ...filter, running }), secrets);
  }

  const anyChange = anyOf(journal.changed.add, activity.changed.add);

  return api.router({
    find: api.find.handler(({ input }) => find(input)),
    watchFound: api.watchFound.handler(({ input, signal }) =>
      watch(anyChange, () => find(input), { signal, everyMs: 250 }),
    ),
    watchThread: api.watchThread.handler(({ input, signal }) => followThread(context, input.id, signal)),
    watchActivity: api.watchActivity.handler(({ signal }) =>
      watch(activity.changed.add, () => activity.snapshot(), { signal }),
    ),
    watchSpend: api.watchSpend.handler(({ signal }) =>
      watch(journal.changed.add, () => store.loom.spend(), { signal, everyMs: 1000 }),
    ),
    locate: api.locate.handler(async ({ input }) => (await journal.threadOf(input.id)).id),
    entries: api.entries.handler(({ input }) => readEntries(context, input.ids, input.whole)),
    sent: api.sent.handler(({ input }) => readSent(context, input.id, input.whole)),
    codeChanged: api.codeChanged.handler(async ({ input }) => {
      const identity = (await store.loom.path(input.id)).findLast((entry) => entry.kind === 'identity');
      return identity !== undefined && deployment.codeChangedSince(identity);
    }),
    forkOffer: api.forkOffer.handler(async ({ input }) =>
      (await import('../../../deployment/threads/recorded/offer.ts')).readForkOffer(deployment, input.id),
    ),
    mark: api.mark.handler(({ input: { id, ...mark } }) => journal.mark(id, mark)),

    store: {
      path: api.store.path.handler(async ({ input }) =>
        (await store.loom.path(input.id)).map((entry) => publicForm(entry, secrets)),
      ),
      list: api.store.list.handler(async ({ input }) =>
        (await store.loom.list(input)).map((entry) => publicForm(entry, secrets)),
      ),
    },

    cast: api.cast.handler(({ input }) => launcher.cast(input)),
    resume: api.resume.handler(({ input }) => launcher.resume(input)),
    fork: api.fork.handler(({ input }) => launcher.fork(input)),
    cancel: api.cancel.handler(({ input }) => activity.cancel(input.id)),
    approvals: api.approvals.handler(() => activity.approvals.list()),
    approve: api.approve.handler(({ input }) => activity.approvals.answer(input.id, input.allow)),
    saveAgent: api.saveAgent.handler(({ input }) => saveAgent(context, input.name, input.spec)),
    invite: api.invite.handler(
      () => deployment.invite((channel) => followSharedLoom(channel, deployment.loom)).env,
    ),

    export: api.export.handler(({ input }) => exportLoom(context, input)),
    import: api.import.handler(({ input }) => importLoom(context, input.file, input.text)),
    sendTraces: api.sendTraces.handler(async ({ input }) =>
      (await import('../../../deployment/loom/transfer/otlp.ts')).sendTraces(context, input),
    ),

    providers: {
      watch: api.providers.watch.handler(({ signal }) =>
        watch(providers.onChange, providers.list, { signal }),
      ),
      save: api.providers.save.handler(({ input }) => providers.save(input)),
      remove: api.providers.remove.handler(({ input }) => providers.remove(input.name)),
      allowKey: api.providers.allowKey.handler(({ input }) => providers.allowKey(input.name, input.address)),
      setDefault: api.providers.setDefault.handler(({ input }) => providers.setDefault(input.name)),
      test: api.providers.test.handler(async ({ input, signal }) => {
        const { testConnection } = await import('../../../engine/providers/connection-test.ts');
        return testConnection(providers.fromForm(input), signal);
      }),
      record: api.providers.record.handler(({ input }) => providers.setRecording(input.agent, input.on)),
    },
  });
}
