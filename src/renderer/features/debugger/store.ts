import { create } from 'zustand';
import type { PausedAgent } from '../../../model/debugger/activity.ts';
import type { SavedScenario } from '../../../model/evaluation/scenario.ts';
import type { ViewId } from '../../app/ids.ts';
import { setRegion } from '../../app/layout.ts';
import { select, useNavigation } from '../../app/navigation.ts';
import { useDebugger } from '../../shared/debugger.ts';

interface DebuggerUi {
  timelineOpen: boolean;
  /** The message that the scrubber is on, while the views show the past. */
  position?: number;
  /** The first message of the stretch to save. */
  stretchStart?: number;
  dialog?: 'scenario' | 'breakpoint';
  savedScenario?: SavedScenario;
  /** The message whose trail is to be scrolled to, once it has loaded. */
  wantedTrail?: number;
}

export const useDebuggerUi = create<DebuggerUi>(() => ({ timelineOpen: false }));

export function openDebuggerDialog(dialog: DebuggerUi['dialog']): void {
  useDebuggerUi.setState({ dialog });
}

export function showTrail(id: number, view?: ViewId): void {
  useDebuggerUi.setState({ wantedTrail: id });
  select({ kind: 'message', id }, view);
  setRegion('details', true);
}

/** The paused agent that Step and Continue act on: the one in view if it is paused, else the first. */
export function currentPause(
  paused = useDebugger.getState().paused,
  agent = useNavigation.getState().agent,
): PausedAgent | undefined {
  return paused.find((each) => each.agent === agent) ?? paused[0];
}
