import {
  Bookmark,
  CircleStop,
  Columns2,
  Cpu,
  Download,
  Eye,
  Focus,
  GitBranch,
  RadioTower,
  Upload,
  WandSparkles,
} from 'lucide-react';
import { api } from '../../app/api.ts';
import { inGroup, type PaletteEntry } from '../../app/commands.ts';
import { showSettings } from '../../app/layout.ts';
import { select } from '../../app/navigation.ts';
import { compare, exportToFile, importFromFile, pairFor, toggleBookmark } from './actions.ts';
import { follow, type Mode, openLoomDialog, pickedNode, setMode, useLoom } from './store.ts';
import type { TreeNode } from './tree/tree.ts';

const { getState } = useLoom;

/** The parts of a command that acts on the picked node. */
function onPicked(
  run: (node: TreeNode) => unknown,
  refuse: (node: TreeNode) => string | false = () => false,
) {
  return {
    view: 'loom' as const,
    unavailable() {
      const node = pickedNode(getState());
      return node ? refuse(node) : 'Open a thread first.';
    },
    run() {
      const node = pickedNode(getState());
      return node && run(node);
    },
  };
}

const notATurn = ({ kind }: TreeNode) => kind !== 'turn' && 'Pick a turn first.';
const noThread = () => !getState().thread && 'Open a thread first.';
const modes: Mode[] = ['outline', 'graph', 'waterfall'];

export const loomCommands = inGroup('Loom', [
  {
    id: 'loom.cast',
    title: 'Try a prompt…',
    icon: WandSparkles,
    run: () => openLoomDialog({ type: 'cast' }),
  },
  {
    id: 'loom.fork',
    title: 'Fork from here…',
    icon: GitBranch,
    shortcut: 'F',
    ...onPicked(
      (node) => openLoomDialog({ type: 'fork', node }),
      ({ kind }) => kind === 'fold' && 'Pick a turn or an input.',
    ),
  },
  {
    id: 'loom.compare',
    title: 'Compare branches',
    icon: Columns2,
    shortcut: 'C',
    ...onPicked(
      ({ branch }) => compare(branch),
      ({ branch }) => !pairFor(getState().tree, branch) && 'This thread has no fork to compare with.',
    ),
  },
  {
    id: 'loom.sent',
    title: 'Show what the model was sent',
    icon: Eye,
    shortcut: 'S',
    ...onPicked((node) => openLoomDialog({ type: 'sent', node }), notATurn),
  },
  {
    id: 'loom.bookmark',
    title: 'Bookmark turn',
    icon: Bookmark,
    shortcut: 'B',
    ...onPicked(toggleBookmark, notATurn),
  },
  {
    id: 'loom.focus',
    title: 'Show the tree from here',
    icon: Focus,
    shortcut: 'R',
    ...onPicked(({ id }) => useLoom.setState({ focus: id })),
  },
  ...modes.map((mode) => ({
    id: `loom.${mode}` as const,
    title: `Show thread as ${mode}`,
    view: 'loom' as const,
    run: () => setMode(mode),
  })),
  {
    id: 'loom.cancel',
    title: 'Cancel all LLM runs',
    icon: CircleStop,
    unavailable: () => getState().runs.length === 0 && 'No model is at work.',
    run: () => api.loom.cancel({}),
  },
  { id: 'loom.import', title: 'Import threads…', icon: Upload, view: 'loom', run: importFromFile },
  {
    id: 'loom.exportAll',
    title: 'Export all threads…',
    icon: Download,
    run: () => exportToFile({ format: 'turns' }),
  },
  {
    id: 'loom.export',
    title: 'Export this thread…',
    icon: Download,
    unavailable: noThread,
    run: () => exportToFile({ format: 'turns', thread: getState().threadId }),
  },
  {
    id: 'loom.training',
    title: 'Export this thread as training data…',
    icon: Download,
    unavailable: noThread,
    run: () => exportToFile({ format: 'chat', thread: getState().threadId }),
  },
  {
    id: 'loom.traces',
    title: 'Send to an OTLP collector…',
    icon: RadioTower,
    run: () => openLoomDialog({ type: 'traces' }),
  },
  { id: 'loom.spend', title: 'Show spend by agent', run: () => openLoomDialog({ type: 'spend' }) },
  {
    id: 'loom.models',
    title: 'Set up models…',
    icon: Cpu,
    keywords: ['provider', 'key'],
    run: () => showSettings('models'),
  },
]);

export async function searchLoom(text: string): Promise<PaletteEntry[]> {
  if (text.trim().length < 3) return [];
  const { rows } = await api.loom.find({ text, limit: 5 });
  return rows.map(({ thread, hit }) => ({
    id: `loom.turn.${hit?.id ?? thread.id}`,
    title: hit?.excerpt ?? thread.title,
    group: 'Turns',
    icon: GitBranch,
    keywords: [text],
    run: () => (hit ? select({ kind: 'turn', id: hit.id }, 'loom') : follow(thread.id)),
  }));
}
