import { create } from 'zustand';
import { type ErrorInfo, errorInfo } from '../../../base/errors.ts';
import type { CantripSpec } from '../../../model/engine/cantrip.ts';
import type { Brief } from '../../../model/loom/briefs.ts';
import type { AgentSpend, LoomActivity, ThreadFilter, ThreadUpdate } from '../../../model/loom/threads.ts';
import { api, subscribe } from '../../app/api.ts';
import { setRegion } from '../../app/layout.ts';
import { type Selection, select, showView, useNavigation } from '../../app/navigation.ts';
import { toast } from '../../ui/feedback/toast.tsx';
import { foldingAncestorsOf } from './tree/rows.ts';
import { buildTree, nodeOf, type Tree, type TreeNode } from './tree/tree.ts';

export type Mode = 'outline' | 'graph' | 'waterfall';

export type LoomDialog =
  | { type: 'cast' | 'traces' | 'spend' }
  | { type: 'fork' | 'sent'; node: TreeNode }
  | { type: 'save'; spec: CantripSpec };

interface Reading extends Partial<Pick<ThreadUpdate, 'thread'>>, Omit<ThreadUpdate, 'thread' | 'briefs'> {
  threadId?: string;
  error?: ErrorInfo;
  tree: Tree;
  /** A node; or an entity, to follow its latest node. */
  picked?: string;
  /** The node that is shown as the root. */
  focus?: string;
  collapsed: ReadonlySet<string>;
  /** Two entities. */
  comparing?: [string, string];
}

interface LoomState extends Reading, Pick<LoomActivity, 'runs'> {
  filter: ThreadFilter;
  mode: Mode;
  listOpen: boolean;
  dialog?: LoomDialog;
  spend: AgentSpend[];
  /** The turns that the selected message caused. */
  caused: ReadonlySet<string>;
}

const unreadThread = (threadId?: string): Reading => ({
  threadId,
  picked: threadId,
  thread: undefined,
  error: undefined,
  focus: undefined,
  comparing: undefined,
  tree: buildTree([]),
  collapsed: new Set(),
  more: true,
  marks: {},
  notes: {},
  running: [],
  drafts: [],
});

export const useLoom = create<LoomState>(() => ({
  ...unreadThread(),
  filter: {},
  mode: 'outline',
  listOpen: true,
  runs: [],
  spend: [],
  caused: new Set(),
}));

const { getState, setState } = useLoom;

/** The node that the transcript reads down to. In a replay the picked one may not exist yet. */
export function pickedNode({ tree, picked, threadId }: LoomState): TreeNode | undefined {
  return nodeOf(tree, picked) ?? nodeOf(tree, threadId);
}

let briefs: Brief[] = [];
let stopReading = () => {};

const currentTree = (notes = getState().notes) =>
  buildTree(briefs, useNavigation.getState().replayTime, notes);

/** Starts following a thread, unless it is open already, and unfolds its tree down to `picked`. */
export function openThread(threadId: string, picked = threadId): void {
  if (threadId !== getState().threadId) {
    stopReading();
    setState(unreadThread(threadId));
    let drawn = 0;
    stopReading = subscribe(
      (options) => {
        briefs = [];
        drawn = 0;
        return api.loom.watchThread({ id: threadId }, options);
      },
      ({ briefs: added, ...rest }) => {
        const update = { ...rest, error: undefined };
        briefs.push(...added);
        // The pages between a long thread's first and last would each be drawn only to be replaced.
        const isSame =
          briefs.length === drawn && JSON.stringify(update.notes) === JSON.stringify(getState().notes);
        if (isSame || (update.more && drawn > 0)) return setState(update);
        drawn = briefs.length;
        setState({ ...update, tree: currentTree(update.notes) });
      },
      (error) => setState({ error }),
    );
  }
  const { tree, collapsed, focus } = getState();
  const node = nodeOf(tree, picked);
  const ancestors = new Set(node ? foldingAncestorsOf(node) : []);
  const hidden = [...collapsed].some((id) => ancestors.has(id));
  const top = nodeOf(tree, focus);
  setState({
    picked,
    comparing: undefined,
    collapsed: hidden ? new Set([...collapsed].filter((id) => !ancestors.has(id))) : collapsed,
    focus: top && descends(node, top) ? focus : undefined,
  });
}

function descends(node: TreeNode | undefined, top: TreeNode): boolean {
  let step = node;
  while (step && step !== top) step = step.parent;
  return step === top;
}

/** In a narrower window the details would take half of the transcript's room, so they wait to be asked for. */
const ROOM_FOR_DETAILS = 1440;

export function pick({ id }: Pick<TreeNode, 'id'>, threadId = getState().threadId): void {
  if (threadId) openThread(threadId, id);
  if (window.innerWidth >= ROOM_FOR_DETAILS || useNavigation.getState().selection)
    select({ kind: 'turn', id });
}

export function inspect({ id }: TreeNode): void {
  select({ kind: 'turn', id });
  pick({ id });
  setRegion('details', true);
}

/** Reads an entity to its end, and on as it grows. */
export async function follow(entityId: string, threadId?: string): Promise<void> {
  openThread(threadId ?? (await api.loom.locate({ id: entityId })), entityId);
  // The details of another turn, message or result would read as this thread's.
  if (useNavigation.getState().selection?.kind === 'agent') showView('loom');
  else select(undefined, 'loom');
}

/** Follows a single fork. Several are tallied under the node that they part from. */
export async function showForks([first, second]: string[], from: TreeNode | undefined): Promise<void> {
  if (second && from) pick(from);
  else if (first) await follow(first);
}

export function setCollapsed(id: string, folded: boolean): void {
  const others = [...getState().collapsed].filter((other) => other !== id);
  setState({ collapsed: new Set(folded ? [...others, id] : others) });
}

export function setFilter(change: ThreadFilter): void {
  setState(({ filter }) => ({ filter: { ...filter, ...change }, listOpen: true }));
}

export function showThreads(filter: ThreadFilter): void {
  setState({ filter, listOpen: true });
  showView('loom');
}

export const clearFilter = (): void => setState({ filter: {} });

export const isFiltered = (filter: ThreadFilter): boolean =>
  Object.values(filter).some((value) => value !== undefined);

/** The graph and the waterfall need the room that the thread list takes. */
export function setMode(mode: Mode): void {
  setState({ mode, listOpen: mode === 'outline' });
}

export function openLoomDialog(dialog?: LoomDialog): void {
  setState({ dialog });
}

export const closeLoomDialog = (): void => openLoomDialog();

export async function forkFrom(id: string): Promise<void> {
  const threadId = await api.loom.locate({ id });
  openThread(threadId, id);
  select({ kind: 'turn', id }, 'loom');
  // The thread is still on its way. The wait ends with it, or when the user goes to another.
  const { promise, resolve } = Promise.withResolvers<void>();
  const check = (now: LoomState) =>
    (nodeOf(now.tree, id) || now.error || now.threadId !== threadId) && resolve();
  const stop = useLoom.subscribe(check);
  check(getState());
  await promise.finally(stop);
  const node = nodeOf(getState().tree, id);
  if (node) openLoomDialog({ type: 'fork', node });
}

/** Opens the thread of the selected turn, or of the last turn that the selected message caused. */
async function followSelection(selection: Selection | undefined): Promise<void> {
  const current = () => useNavigation.getState().selection === selection;
  if (selection?.kind === 'turn') {
    const { threadId, tree } = getState();
    const { id } = selection;
    const found = threadId && nodeOf(tree, id) ? threadId : await api.loom.locate({ id });
    if (current()) openThread(found, id);
    return;
  }
  if (getState().caused.size > 0) setState({ caused: new Set() });
  if (selection?.kind !== 'message') return;
  // The message's own view says so when it has been pruned.
  const trail = await api.debugger.trail({ id: selection.id }).catch(() => undefined);
  const turns = trail?.strands.flatMap(({ steps }) => steps.filter((step) => step.type === 'turn')) ?? [];
  const last = turns.at(-1);
  if (!last || !current()) return;
  setState({ caused: new Set(turns.map(({ id }) => id)) });
  openThread(last.threadId, last.id);
}

export function followLoom(): void {
  subscribe(
    (options) => api.loom.watchActivity(undefined, options),
    ({ runs }) => setState({ runs }),
  );
  subscribe(
    (options) => api.loom.watchSpend(undefined, options),
    (spend) => setState({ spend }),
  );
  useNavigation.subscribe(({ selection, replayTime }, before) => {
    if (replayTime !== before.replayTime) setState({ tree: currentTree() });
    if (selection !== before.selection)
      followSelection(selection).catch((error) => toast.error(errorInfo(error)));
  });
}
