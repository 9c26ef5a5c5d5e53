import type { ErrorInfo } from '../model/errors.ts';
import type { Setting } from './setting.ts';
import type { Filtered, Gene } from './strand.ts';
import type { Held, Work } from './work.ts';

export interface Passed {
  held: Held;
  /** What the upload returned, or threw. */
  states?: unknown;
  error?: ErrorInfo;
}

/**
 * Passes a value through `hooks` and on to `upload`. Resolves to undefined when a hook drops it.
 * Neighbours in one realm go in one call, unless a breakpoint might lie between them.
 */
export async function runHooks(
  setting: Setting,
  work: Work,
  hooks: Gene<'hook'>[],
  input: Held,
  upload?: Gene<'upload'>,
): Promise<Passed | undefined> {
  let held = input;
  let at = 0;
  for (let first = hooks[0] ?? upload; first; first = hooks[at] ?? upload) {
    const { realm } = first;
    const singly = setting.debugging;
    if (singly) await setting.before(first, work);
    let end = at;
    while (hooks[end]?.realm === realm && !(singly && end > at)) end++;
    const run = hooks.slice(at, end);
    const uploads = end === hooks.length && upload?.realm === realm && !(singly && run.length > 0);

    if (held.realm !== realm) held = await work.carry(held, realm);
    const result = await realm.filter(run, held.value, uploads ? upload : undefined, work);
    if (!recordHooks(setting, work, run, result)) return undefined;
    if (result.value !== undefined && result.value !== held.value) held = work.keep(realm, result.value);
    if (uploads) return { held, states: result.states, error: result.error };
    at = end;
  }
  return { held };
}

/** Records how far a value got, and returns whether that was all the way. */
export function recordHooks(
  setting: Setting,
  work: Work,
  hooks: Gene<'hook'>[],
  { passed, error }: Pick<Filtered, 'passed' | 'error'>,
): boolean {
  for (let index = 0; index <= passed; index++) {
    const hook = hooks[index];
    if (!hook) return true;
    const { id: gene, direction } = hook.shape;
    setting.count(hook);
    if (index < passed) {
      setting.step(work, { type: 'hook', gene, direction, result: 'passed' });
      continue;
    }
    setting.step(work, { type: 'hook', gene, direction, result: error ? 'threw' : 'dropped', error });
    setting.shared.connection.counts.dropped++;
    if (error) setting.failed(hook, error, 'the message was dropped');
    else if (setting.shared.config.logger.log_decisions)
      setting.log.info('dropped', { hook: gene, direction });
  }
  return false;
}
