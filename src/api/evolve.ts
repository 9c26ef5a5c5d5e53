import { eventIterator, oc, type } from '@orpc/contract';
import { z } from 'zod';
import { MergePlan } from '../model/dna/plan.ts';
import {
  type EvolutionEstimate,
  type EvolutionReport,
  EvolutionRequest,
  type ListedEvolution,
} from '../model/evolve/evolution.ts';

const Evolving = z.object({ plan: MergePlan, request: EvolutionRequest });
const Id = z.object({ id: z.number().int().positive() });

/** `activity` is set while this host runs it. Another process may be running one that has none. */
export type LiveEvolution = EvolutionReport & { activity?: { isPausing: boolean; doing?: string } };

export const evolveContract = {
  /** What `start` would do with a draft's parents. It runs nothing. */
  estimate: oc.input(Evolving).output(type<EvolutionEstimate>()),
  /** It goes on after the call, until it ends or the host does. Code from outside fails with `untrusted` until `trust` is set. */
  start: oc.input(Evolving.extend({ trust: z.boolean().default(false) })).output(type<{ id: number }>()),
  /** Lets the cases that have begun end first, unless `now` is set. */
  pause: oc.input(Id.extend({ now: z.boolean().default(false) })).output(type<void>()),
  resume: oc.input(Id).output(type<void>()),
  remove: oc.input(Id).output(type<void>()),
  /** Newest first. */
  list: oc.output(type<ListedEvolution[]>()),
  watch: oc.input(Id).output(eventIterator(type<LiveEvolution>())),
  /** A parent or a child as a plan for the editor, over the parents as they were when it started. */
  draftOf: oc.input(Id.extend({ member: z.number().int() })).output(type<MergePlan>()),
};
