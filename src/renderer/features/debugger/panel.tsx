import { Plus, X } from 'lucide-react';
import { formatCount } from '../../../base/format.ts';
import {
  type AgentBreakpoint,
  describeBreakpoint,
  type PausedAgent,
} from '../../../model/debugger/activity.ts';
import { api } from '../../app/api.ts';
import { CommandButton } from '../../app/command-button.tsx';
import { useDebugger } from '../../shared/debugger.ts';
import { AgentName } from '../../ui/agent-name.tsx';
import { Button, IconButton } from '../../ui/controls/button.tsx';
import { attempt } from '../../ui/feedback/toast.tsx';
import { Checkbox } from '../../ui/forms/form.tsx';
import { WherePaused } from './pause-bar.tsx';
import { openDebuggerDialog } from './store.ts';

export default function DebuggerPanel() {
  const breakpoints = useDebugger((state) => state.breakpoints);
  const paused = useDebugger((state) => state.paused);
  const tracing = useDebugger((state) => state.tracing);
  return (
    <div className="debug-panel">
      <section className="stack scroll" aria-label="Breakpoints">
        <div className="row">
          <h3 className="eyebrow grow">Breakpoints</h3>
          <Button small icon={Plus} onClick={() => openDebuggerDialog('breakpoint')}>
            On messages
          </Button>
          <CommandButton id="debug.clear" disabled={breakpoints.length === 0} />
        </div>
        {breakpoints.length === 0 && (
          <p className="muted">Point at a gene or a state in the flow graph, and click the dot beside it.</p>
        )}
        {breakpoints.map((breakpoint) => (
          <BreakpointRow key={breakpoint.id} breakpoint={breakpoint} />
        ))}
      </section>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <section className="stack scroll" aria-label="Waiting" tabIndex={0}>
        <div className="row debug-heading">
          <h3 className="eyebrow grow">Waiting</h3>
          <Checkbox
            label="Trace agents"
            title="Trails and live graphs need it."
            checked={tracing}
            onChange={(on) => attempt(() => api.debugger.setTracing({ tracing: on }))}
          />
        </div>
        {paused.length === 0 && <p className="muted">Messages wait here while an agent is paused.</p>}
        {paused.map((pause) => (
          <Queue key={pause.agent} pause={pause} />
        ))}
      </section>
    </div>
  );
}

function BreakpointRow({ breakpoint }: { breakpoint: AgentBreakpoint }) {
  const { id, agent, enabled } = breakpoint;
  const words = describeBreakpoint(breakpoint);
  return (
    <div className="row">
      <Checkbox
        label={`${agent} ${words}`}
        checked={enabled}
        onChange={(on) => attempt(() => api.debugger.setBreakpoint({ ...breakpoint, enabled: on }))}
      />
      <span className="grow" />
      <IconButton
        small
        icon={X}
        label={`Remove the breakpoint ${words}`}
        onClick={() => api.debugger.removeBreakpoints({ ids: [id] })}
      />
    </div>
  );
}

function Queue({ pause }: { pause: PausedAgent }) {
  const { agent, next, waiting } = pause;
  return (
    <>
      <p className="row">
        <AgentName name={agent} />
        <span>
          <WherePaused pause={pause} />
        </span>
      </p>
      <ol className="debug-queue">
        {next.map(({ sender, preview }, at) => (
          <li key={at} className="row">
            <AgentName name={sender} />
            <span className="mono grow truncate">{preview}</span>
          </li>
        ))}
      </ol>
      {waiting > next.length && <p className="muted">and {formatCount(waiting - next.length)} more</p>}
    </>
  );
}
