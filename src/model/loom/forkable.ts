import type { ErrorInfo } from '../../base/errors.ts';
import type { IdentityEntry } from './entries.ts';

/** Why the engine has no way to run this entity's thread again; undefined when it has one to try. */
export function whyNotForkable({ spec, agent, cantrip, recorded }: IdentityEntry): ErrorInfo | undefined {
  const because = (message: string, hint: string) => ({ code: 'cannot_run', message, hint });
  if (spec || (agent && cantrip)) return undefined;
  if (!agent) {
    return because(
      "This thread's gates were in a program that is no agent of this workspace.",
      'Fork it from that program, with cantrip.fork().',
    );
  }
  if (recorded) {
    return because(
      `These calls were recorded from ${agent}'s own code, which ran their tools and kept their history.`,
      'Fork it without the flags of a cast.',
    );
  }
  return because(
    'The cantrip that made this thread has no name.',
    'Give it one, as in cantrip({ name: "helper", … }); its new threads can then be forked.',
  );
}
