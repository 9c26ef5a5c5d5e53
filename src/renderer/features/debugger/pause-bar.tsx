import { FastForward, Footprints, Pause, Play, Square, StepForward } from 'lucide-react';
import { plural } from '../../../base/format.ts';
import { isPlainProgram } from '../../../model/agents/agent.ts';
import { describeBreakpoint, type PausedAgent } from '../../../model/debugger/activity.ts';
import { api } from '../../app/api.ts';
import { CommandButton } from '../../app/command-button.tsx';
import { runCommand } from '../../app/commands.ts';
import { focusAgent, select, useNavigation } from '../../app/navigation.ts';
import { services } from '../../app/services.ts';
import { useAgent } from '../../shared/agents.ts';
import { useDebugger } from '../../shared/debugger.ts';
import { AgentName } from '../../ui/agent-name.tsx';
import { Button } from '../../ui/controls/button.tsx';
import { currentPause, showTrail, useDebuggerUi } from './store.ts';

export function DebugTools() {
  const agent = useAgent(useNavigation((place) => place.agent));
  const timelineOpen = useDebuggerUi((state) => state.timelineOpen);
  return (
    <>
      <CommandButton id="debug.pause" disabled={!agent?.run || agent.paused || isPlainProgram(agent.kind)} />
      <CommandButton id="time.timeline" pressed={timelineOpen} />
    </>
  );
}

/** Step, Continue and Stop, in the same place whatever the view. */
export function PauseBar() {
  const paused = useDebugger((state) => state.paused);
  const pause = currentPause(
    paused,
    useNavigation((place) => place.agent),
  );
  if (!pause) return null;
  const { agent, held, waiting } = pause;
  const traceId = held[0]?.trace;
  const showMessage = async () => {
    const found = await api.debugger.messageOfTrace({ traceId: traceId ?? '' });
    if (found) showTrail(found.messageId);
  };
  const continueAll = () =>
    Promise.all(paused.map((each) => api.debugger.command({ agent: each.agent, command: 'continue' })));
  return (
    <section className="debug-bar row" aria-label="Paused agent">
      <Pause />
      <AgentName name={agent} />
      <span className="truncate" role="status">
        <WherePaused pause={pause} />
      </span>
      {paused.map(
        ({ agent: other }) =>
          other !== agent && (
            <Button key={other} small variant="ghost" onClick={() => focusAgent(other)}>
              {other} is paused too
            </Button>
          ),
      )}
      <span className="grow" />
      <Button small variant="ghost" onClick={() => runCommand('debug.panel')}>
        {plural(waiting, 'message')} waiting
      </Button>
      <Button small icon={Footprints} disabled={!traceId} onClick={showMessage}>
        Trail
      </Button>
      <Button small icon={StepForward} title="F10" onClick={() => runCommand('debug.step')}>
        Step
      </Button>
      <Button small icon={Play} variant="primary" title="F8" onClick={() => runCommand('debug.continue')}>
        Continue
      </Button>
      {paused.length > 1 && (
        <Button small icon={FastForward} onClick={continueAll}>
          Continue all
        </Button>
      )}
      <Button small icon={Square} onClick={() => services.stopAgents([agent])}>
        Stop
      </Button>
    </section>
  );
}

export function WherePaused({ pause: { agent, held, breakpoint } }: { pause: PausedAgent }) {
  const cause = useDebugger(({ breakpoints }) => breakpoints.find(({ id }) => id === breakpoint));
  const [next] = held;
  if (!next) return 'is paused, with nothing to run yet';
  const { strand, gene } = next;
  return (
    <>
      is paused before{' '}
      <button
        type="button"
        className="link mono"
        onClick={() => select({ kind: 'gene', agent, strand, gene }, 'flow')}
      >
        {gene}
      </button>
      {cause && cause.type !== 'gene' && `, at the breakpoint ${describeBreakpoint(cause)}`}
    </>
  );
}

/** Says in the status bar that tracing is off or sampled, which is why some messages have no trail. */
export function TracingStatus() {
  const tracing = useDebugger((state) => state.tracing);
  const sampled = useDebugger((state) => state.sampled);
  if (tracing && sampled.length === 0) return null;
  const title = tracing
    ? `${sampled.join(', ')}: only some messages get a trail. Every message is still recorded.`
    : undefined;
  return (
    <button type="button" className="status-item" title={title} onClick={() => runCommand('debug.panel')}>
      <Footprints />
      {tracing ? 'Traces sampled' : 'Tracing off'}
    </button>
  );
}
