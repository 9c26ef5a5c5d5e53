import type { ErrorInfo } from '../../base/errors.ts';
import type { StrandContext } from '../runtime/strand-context.ts';
import type { RealmValue, Work } from '../runtime/work.ts';
import type { Filtered, Gene } from '../strand.ts';

export interface HookResult {
  payload: RealmValue;
  /** What the upload returned, or threw. */
  states?: unknown;
  error?: ErrorInfo;
}

/**
 * Passes a value through `hooks` and on to `upload`. Resolves to undefined when a hook drops it.
 * Neighbours in one realm go in one call, unless a breakpoint might lie between them.
 */
export async function runHooks(
  context: StrandContext,
  work: Work,
  hooks: Gene<'hook'>[],
  input: RealmValue,
  upload?: Gene<'upload'>,
): Promise<HookResult | undefined> {
  let payload = input;
  let at = 0;
  for (let first = hooks[0] ?? upload; first; first = hooks[at] ?? upload) {
    const { realm } = first;
    const singly = context.mayHold(work);
    if (singly) await context.before(first, work);
    let end = at;
    while (hooks[end]?.realm === realm && !(singly && end > at)) end++;
    const run = hooks.slice(at, end);
    const uploads = end === hooks.length && upload?.realm === realm && !(singly && run.length > 0);

    if (payload.realm !== realm) payload = await work.carry(payload, realm);
    const isLast = upload ? uploads : end === hooks.length;
    work.running(uploads ? [...run, upload] : run);
    const result = await realm.filter(run, payload.value, uploads ? upload : undefined, work);
    if (!recordHooks(context, work, run, result)) return undefined;
    if (result.value !== undefined && result.value !== payload.value)
      payload = work.keep(realm, result.value);
    if (isLast) return { payload, states: result.states, error: result.error };
    at = end;
  }
  return { payload };
}

/** Records how far a value got, and returns whether that was all the way. */
export function recordHooks(
  context: StrandContext,
  work: Work,
  hooks: Gene<'hook'>[],
  { passed, error }: Pick<Filtered, 'passed' | 'error'>,
): boolean {
  for (let index = 0; index <= passed; index++) {
    const hook = hooks[index];
    if (!hook) return true;
    const { id: gene, direction } = hook.shape;
    context.count(hook);
    if (index < passed) {
      context.step(work, { type: 'hook', gene, direction, result: 'passed' });
      continue;
    }
    context.step(work, { type: 'hook', gene, direction, result: error ? 'threw' : 'dropped', error });
    context.shared.connection.counts.dropped++;
    if (error) context.failed(hook, error, 'the message was dropped');
    else if (context.shared.config.logger.log_decisions)
      context.log.info('dropped', { hook: gene, direction });
  }
  return false;
}
