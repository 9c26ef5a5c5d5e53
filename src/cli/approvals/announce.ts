import { execFile } from 'node:child_process';
import type { Api } from '../../api/client.ts';
import { type Approval, describeWaiting } from '../../model/approvals.ts';
import { progress } from '../output.ts';
import { describeApproval } from './commands.ts';

/** Yields each approval once, as it begins to wait. */
export async function* newApprovals({ loom }: Api, signal?: AbortSignal): AsyncGenerator<Approval> {
  let known = new Set<string>();
  for await (const { approvals } of await loom.watchActivity(undefined, { signal })) {
    yield* approvals.filter(({ id }) => !known.has(id));
    known = new Set(approvals.map(({ id }) => id));
  }
}

export function printWaiting(approval: Approval): void {
  progress(describeApproval(approval));
  progress(`Answer with \`conclave approvals allow ${approval.id}\`, or \`deny\`.`);
}

/** For a host with no window: prints each approval that begins to wait, and shows it on the desktop if there is one. */
export async function announceApprovals(api: Api): Promise<void> {
  for await (const approval of newApprovals(api)) {
    printWaiting(approval);
    const { title, body } = describeWaiting(approval);
    notify(title, `${body} See conclave approvals.`);
  }
}

function notify(title: string, body: string): void {
  const script = 'on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run';
  // On Linux the body is read as markup.
  const escaped = body.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  const [program, args] =
    process.platform === 'darwin'
      ? ['osascript', ['-e', script, '--', title, body]]
      : ['notify-send', ['--app-name=Conclave', '--', title, escaped]];
  execFile(program, args, () => {
    // A server has no desktop, and the terminal has shown the approval already.
  });
}
