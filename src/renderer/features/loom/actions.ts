import { decodeText } from '../../../base/text.ts';
import { describeImport, type ExportRequest } from '../../../model/loom/transfer.ts';
import { api } from '../../app/api.ts';
import { select } from '../../app/navigation.ts';
import { toast } from '../../ui/feedback/toast.tsx';
import { pickFiles, readUpload, saveFile } from '../../ui/transfer.ts';
import { useLoom } from './store.ts';
import { continuationsOf, type EntityBranch, type Tree, type TreeNode } from './tree/tree.ts';

/** More than this cannot cross to the host in one message. */
const LARGEST_UPLOAD = 64 * 1024 * 1024;

export async function exportToFile(request: ExportRequest): Promise<void> {
  const batches: string[] = [];
  for await (const batch of await api.loom.export(request)) batches.push(batch);
  if (batches.length === 0) return toast('There are no turns to export.');
  saveFile(request.format === 'chat' ? 'training.jsonl' : 'loom.jsonl', batches);
}

export async function importFromFile(): Promise<void> {
  const [file] = await pickFiles('.jsonl,.ndjson,.json');
  if (!file) return;
  const bytes = await readUpload(file, LARGEST_UPLOAD, 'Import it with `conclave loom import`.');
  const text = decodeText(bytes, file.name);
  toast(describeImport(await api.loom.import({ file: file.name, text })));
}

export function toggleBookmark({ id }: TreeNode): Promise<unknown> {
  return api.loom.mark({ id, bookmarked: !useLoom.getState().marks[id]?.bookmarked });
}

export async function showCause(traceId: string): Promise<void> {
  const cause = await api.debugger.messageOfTrace({ traceId });
  if (cause) select({ kind: 'message', id: cause.messageId }, 'messages');
  else toast('That message is no longer in the history.');
}

/** A branch and the one that it is most worth comparing with: where it came from, or its latest fork. */
export function pairFor(tree: Tree, branch: EntityBranch): [string, string] | undefined {
  const rivals = [...tree.branches.values()].filter((other) => other !== branch && other.origin === 'fork');
  if (branch.origin !== 'fork') {
    const fork = rivals.findLast((other) => other.nodes[0]?.parent?.branch === branch) ?? rivals.at(-1);
    return fork && [branch.id, fork.id];
  }
  const from = branch.nodes[0]?.parent;
  const source = from?.branch ?? continuationsOf(tree, from)[0]?.branch;
  return source && [source.id, branch.id];
}

export function compare(branch: EntityBranch): void {
  useLoom.setState(({ tree }) => ({ comparing: pairFor(tree, branch) }));
}
