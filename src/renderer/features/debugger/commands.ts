import {
  Bug,
  ChevronLeft,
  ChevronRight,
  CircleDot,
  CircleOff,
  Flag,
  Footprints,
  History,
  Pause,
  Play,
  Radio,
  Save,
  StepForward,
} from 'lucide-react';
import type { DebugCommand } from '../../../model/debugger/trace.ts';
import { api } from '../../app/api.ts';
import { inGroup } from '../../app/commands.ts';
import { openDrawer } from '../../app/layout.ts';
import { selectedMessage, useNavigation } from '../../app/navigation.ts';
import { listedAgent } from '../../shared/agents.ts';
import { toggleBreakpoint, useDebugger } from '../../shared/debugger.ts';
import { dropFurtherClicks } from '../../ui/gestures.ts';
import { currentPause, openDebuggerDialog, showTrail, useDebuggerUi } from './store.ts';
import { returnToLive, stepInTime, toggleTimeline, travelTo } from './time-travel.ts';

const here = () => useNavigation.getState();
const notPaused = () => !currentPause() && 'No agent is paused.';
const isLive = () => here().replayTime === undefined && 'The views are live.';

function tell(agent: string | undefined, command: DebugCommand) {
  return agent && api.debugger.command({ agent, command });
}

function selectedTarget() {
  const { selection } = here();
  return selection?.kind === 'gene' || selection?.kind === 'state' ? selection : undefined;
}

export const debuggerCommands = inGroup('Debug', [
  {
    id: 'debug.pause',
    title: 'Pause agent',
    icon: Pause,
    shortcut: 'F6',
    unavailable: () => !listedAgent(here().agent)?.run && 'Pick a running agent first.',
    run: () => tell(here().agent, 'pause'),
  },
  {
    id: 'debug.step',
    title: 'Step to the next gene',
    icon: StepForward,
    shortcut: 'F10',
    unavailable: notPaused,
    run: () => tell(currentPause()?.agent, 'step'),
  },
  {
    id: 'debug.continue',
    title: 'Continue agent',
    icon: Play,
    shortcut: 'F8',
    unavailable: notPaused,
    run() {
      // The second click of a double click would continue from a breakpoint that the user has not seen.
      dropFurtherClicks();
      return tell(currentPause()?.agent, 'continue');
    },
  },
  {
    id: 'debug.breakpoint',
    title: 'Toggle breakpoint',
    icon: CircleDot,
    shortcut: 'F9',
    unavailable: () => !selectedTarget() && 'Pick a gene or a state in the flow graph first.',
    run() {
      const target = selectedTarget();
      return target && toggleBreakpoint(target);
    },
  },
  {
    id: 'debug.break-on-messages',
    title: 'Break on messages…',
    icon: CircleDot,
    run: () => openDebuggerDialog('breakpoint'),
  },
  {
    id: 'debug.clear',
    title: 'Remove all breakpoints',
    icon: CircleOff,
    unavailable: () => useDebugger.getState().breakpoints.length === 0 && 'There are no breakpoints.',
    run: () => api.debugger.removeBreakpoints({}),
  },
  {
    id: 'debug.panel',
    title: 'Show breakpoints and waiting messages',
    icon: Bug,
    run: () => openDrawer('debugger'),
  },
  {
    id: 'debug.trail',
    title: 'Show the trail of the last message handled',
    icon: Footprints,
    keywords: ['trace', 'why'],
    async run() {
      showTrail((await api.debugger.trail({})).message.id);
    },
  },
  {
    id: 'debug.tracing',
    title: 'Turn tracing on or off',
    icon: Footprints,
    run: () => api.debugger.setTracing({ tracing: !useDebugger.getState().tracing }),
  },
  {
    id: 'time.timeline',
    title: 'Timeline',
    icon: History,
    shortcut: 'Mod+Shift+T',
    keywords: ['time travel', 'scrubber', 'replay'],
    run: toggleTimeline,
  },
  {
    id: 'time.back',
    title: 'One message earlier',
    icon: ChevronLeft,
    shortcut: '[',
    run: () => stepInTime('back'),
  },
  {
    id: 'time.forward',
    title: 'One message later',
    icon: ChevronRight,
    shortcut: ']',
    unavailable: isLive,
    run: () => stepInTime('forward'),
  },
  {
    id: 'time.selected',
    title: 'Go to the moment of the selected message',
    icon: History,
    unavailable: () => selectedMessage() === undefined && 'Pick a message first.',
    run: () => travelTo(selectedMessage() ?? 0),
  },
  { id: 'time.live', title: 'Return to live', icon: Radio, unavailable: isLive, run: returnToLive },
  {
    id: 'time.mark',
    title: 'Start the scenario here',
    icon: Flag,
    unavailable: () => isLive() && 'Move the timeline to a message first.',
    run: () =>
      useDebuggerUi.setState(({ position, stretchStart }) => ({
        stretchStart: position === stretchStart ? undefined : position,
      })),
  },
  {
    id: 'time.scenario',
    title: 'Save as scenario…',
    icon: Save,
    keywords: ['replay', 'test'],
    run: () => openDebuggerDialog('scenario'),
  },
]);
