import { eventIterator, oc, type } from '@orpc/contract';
import { z } from 'zod';
import type { Json } from '../base/json.ts';
import type { Approval } from '../model/approvals.ts';
import { CantripSpec } from '../model/engine/cantrip.ts';
import { CastRequest, ResumeRequest } from '../model/engine/runs.ts';
import { type ConnectionTest, ProviderForm, type ProviderList } from '../model/llm/providers.ts';
import type { Query } from '../model/loom/context.ts';
import { type Entry, EntryQuery, type Tool } from '../model/loom/entries.ts';
import { Forking, type ForkOffer } from '../model/loom/forks.ts';
import {
  type AgentSpend,
  type FoundPage,
  type LoomActivity,
  ThreadFilter,
  type ThreadUpdate,
} from '../model/loom/threads.ts';
import { ExportRequest, ExportScope, type Imported } from '../model/loom/transfer.ts';

/** An engine's query, or the body of a request that an agent made itself. */
export type SentToModel =
  { type: 'query'; query: Query } | { type: 'request'; body: Json; system?: string; tools: Tool[] };

/** `clipped` says that a long text in it was cut short. */
export interface Shown<T> {
  value: T;
  clipped: boolean;
}

const id = z.object({ id: z.string() });
const search = ThreadFilter.extend({ limit: z.int().min(1).max(10_000).default(100) });
const whole = z.boolean().optional();

export const loomContract = {
  find: oc.input(search).output(type<FoundPage>()),
  watchFound: oc.input(search).output(eventIterator(type<FoundPage>())),
  /** Follows the thread that holds this turn or entity. */
  watchThread: oc.input(id).output(eventIterator(type<ThreadUpdate>())),
  watchActivity: oc.output(eventIterator(type<LoomActivity>())),
  watchSpend: oc.output(eventIterator(type<AgentSpend[]>())),
  /** The id of the thread that holds this turn or entity. */
  locate: oc.input(id).output(type<string>()),
  entries: oc.input(z.object({ ids: z.array(z.string()), whole })).output(type<Shown<Entry>[]>()),
  /** Exactly what the model was sent for a turn. */
  sent: oc.input(id.extend({ whole })).output(type<Shown<SentToModel>>()),
  /** Whether a fork from this entry would run other code than its agent had then. */
  codeChanged: oc.input(id).output(type<boolean>()),
  /** What a fork of a recorded turn can change. */
  forkOffer: oc.input(id).output(type<ForkOffer>()),
  mark: oc.input(id.extend({ reward: z.number().nullable().optional(), bookmarked: z.boolean().optional() })),

  store: {
    path: oc.input(id).output(type<Entry[]>()),
    list: oc.input(EntryQuery.extend({ threadId: z.string().optional() })).output(type<Entry[]>()),
  },

  /** These three answer with the ids of the entities once their runs have begun. */
  cast: oc.input(CastRequest).output(type<string>()),
  resume: oc.input(ResumeRequest).output(type<string>()),
  fork: oc.input(Forking).output(type<string[]>()),
  /** Ends the runs of one entity or one thread, or with neither all. Answers once their endings are stored. */
  cancel: oc.input(z.object({ id: z.string().optional() })),
  approvals: oc.output(type<Approval[]>()),
  approve: oc.input(id.extend({ allow: z.boolean() })).output(type<Approval>()),
  saveAgent: oc.input(z.object({ name: z.string(), spec: CantripSpec })).output(type<string>()),
  /** The variables with which one process of the caller's can open a link, and cast as an agent does. */
  invite: oc.output(type<Record<string, string>>()),

  /** Whole lines of JSON, a batch at a time. */
  export: oc.input(ExportRequest).output(eventIterator(type<string>())),
  /** With no `text`, the host reads `file` itself. */
  import: oc.input(z.object({ file: z.string(), text: z.string().optional() })).output(type<Imported>()),
  sendTraces: oc
    .input(
      ExportScope.extend({
        url: z.string(),
        headers: z.record(z.string(), z.string()).optional(),
      }),
    )
    .output(type<{ spans: number }>()),

  providers: {
    watch: oc.output(eventIterator(type<ProviderList>())),
    save: oc.input(ProviderForm),
    remove: oc.input(z.object({ name: z.string() })),
    /** Lets the stored key go to `address`, where the team file has moved its provider. */
    allowKey: oc.input(z.object({ name: z.string(), address: z.string() })),
    setDefault: oc.input(z.object({ name: z.string().optional() })),
    test: oc.input(ProviderForm).output(type<ConnectionTest>()),
    record: oc.input(z.object({ agent: z.string(), on: z.boolean() })),
  },
};
