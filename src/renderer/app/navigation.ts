import { createContext, use } from 'react';
import { create } from 'zustand';
import { createJSONStorage, persist } from 'zustand/middleware';
import type { ViewId } from './ids.ts';

export type Selection =
  | { kind: 'agent'; agent: string }
  | { kind: 'message'; id: number }
  | { kind: 'gene'; agent: string; strand: string; gene: string }
  | { kind: 'state'; agent: string; strand: string; state: string }
  | { kind: 'turn'; id: string }
  | { kind: 'result'; run: number; caseId: string; repeat: number };

/** Where the user is. Back and Forward move between these. */
interface Place {
  view: ViewId;
  selection?: Selection;
  /** The view that the selection was made in. */
  selectedIn?: ViewId;
  /** The agent last selected. It stays when a message or a turn is picked. */
  agent?: string;
}

interface Navigation extends Place {
  /** The past moment that every view shows, in epoch milliseconds; undefined when they are live. */
  replayTime?: number;
  /** The id of the message at that moment. Many may share one millisecond, so the log ends by this. */
  replayMessage?: number;
  back: Place[];
  forward: Place[];
}

const HISTORY = 100;

/** The view outlasts a reload of the page, as after a crash. */
export const useNavigation = create<Navigation>()(
  persist((): Navigation => ({ view: 'home', back: [], forward: [] }), {
    name: 'navigation',
    storage: createJSONStorage(() => sessionStorage),
    partialize: ({ view }) => ({ view }),
  }),
);

function here(): Place {
  const { view, selection, selectedIn, agent } = useNavigation.getState();
  return { view, selection, selectedIn, agent };
}

function jump(change: Partial<Place>): void {
  const from = here();
  const to = { ...from, ...change };
  if (JSON.stringify(from) === JSON.stringify(to)) return;
  useNavigation.setState(({ back }) => ({ ...to, back: [...back, from].slice(-HISTORY), forward: [] }));
}

/** The id of the selected message. It takes the state so that it can be a selector too. */
export function selectedMessage({ selection }: Place = useNavigation.getState()): number | undefined {
  return selection?.kind === 'message' ? selection.id : undefined;
}

export function showView(view: ViewId): void {
  jump({ view });
}

/** Sets the one selection that all views share, and can jump to a view in the same step. */
export function select(selection: Selection | undefined, view = here().view): void {
  jump({
    view,
    selection,
    selectedIn: selection && view,
    ...(selection && 'agent' in selection && { agent: selection.agent }),
  });
}

/** Makes `agent` the one that the terminal and the views follow, without opening its details. */
export function focusAgent(agent: string): void {
  if (useNavigation.getState().selection?.kind === 'agent') select({ kind: 'agent', agent });
  else useNavigation.setState({ agent });
}

export function goBack(): void {
  const { back, forward } = useNavigation.getState();
  const place = back.at(-1);
  if (place) useNavigation.setState({ ...place, back: back.slice(0, -1), forward: [here(), ...forward] });
}

export function goForward(): void {
  const { back, forward } = useNavigation.getState();
  const [place, ...rest] = forward;
  if (place) useNavigation.setState({ ...place, back: [...back, here()], forward: rest });
}

export const ViewActive = createContext(true);

/** Whether the view around this component is the one in front. A hidden view should stop fetching. */
export const useViewActive = (): boolean => use(ViewActive);
