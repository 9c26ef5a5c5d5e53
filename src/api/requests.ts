import { eventIterator, oc, type } from '@orpc/contract';
import { z } from 'zod';
import type { RequestBrief, RequestReport } from '../model/requests/request.ts';

const id = z.object({ id: z.string() });

export const requestsContract = {
  /** The latest requests, newest first. */
  list: oc.input(z.object({ limit: z.int().min(1).default(50) })).output(type<RequestBrief[]>()),
  get: oc.input(id).output(type<RequestReport>()),
  watch: oc.input(id).output(eventIterator(type<RequestReport>())),
};
