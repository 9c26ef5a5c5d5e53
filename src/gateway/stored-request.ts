import { z } from 'zod';
import { Json } from '../base/json.ts';
import type { Entry } from '../model/loom/entries.ts';

/**
 * A recorded request, less what the one before it on its path holds. Each repeats the whole history, so
 * storing them whole would take space by the square of the turns.
 */
export const StoredRequest = z.object({
  /** The field that holds the history: `messages` or `input`. */
  list: z.string(),
  /** How many items of the previous request come before `added`. */
  shared: z.number(),
  added: z.array(Json),
  /** The rest of the body. Left out when it is as before. */
  fields: z.record(z.string(), Json).optional(),
});
export type StoredRequest = z.infer<typeof StoredRequest>;

/** The whole body of the request for the turn that ends `path`; undefined when the engine made that turn. */
export function requestFor(path: readonly Entry[]): Record<string, Json> | undefined {
  let body: Record<string, Json> | undefined;
  let items: Json[] = [];
  let fields: Record<string, Json> = {};
  for (const entry of path) {
    if (entry.kind !== 'utterance') continue;
    const { data: stored } = StoredRequest.safeParse(entry.request);
    items = stored ? items.slice(0, stored.shared).concat(stored.added) : [];
    fields = stored?.fields ?? fields;
    // The Responses API also takes a bare text as its input, which is then among the fields.
    body = stored && { [stored.list]: items, ...fields };
  }
  return body;
}
