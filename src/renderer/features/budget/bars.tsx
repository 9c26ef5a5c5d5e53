import { Pause, Square } from 'lucide-react';
import { useState } from 'react';
import { formatTime } from '../../../base/format.ts';
import { describeRefusals, reachedCaps } from '../../../model/budget/caps.ts';
import { describeLoop, type Loop } from '../../../model/budget/status.ts';
import { api } from '../../app/api.ts';
import { showSettings } from '../../app/layout.ts';
import { services } from '../../app/services.ts';
import { RaiseButton, useBudget } from '../../shared/budget.tsx';
import { useDebugger } from '../../shared/debugger.ts';
import { Button, Unprompted } from '../../ui/controls/button.tsx';
import { ErrorNotice, Notice } from '../../ui/feedback/notice.tsx';

/** Says that the workspace has reached its cap, or the amount at which it warns. */
export function SpendBar() {
  const status = useBudget((state) => state.status);
  const [dismissed, setDismissed] = useState<string>();
  if (!status) return null;
  const { workspace, warning, fault, resetsAt, warnAt } = status;
  if (fault) return <ErrorNotice banner error={fault} />;
  const reached = reachedCaps([workspace]);
  const [cap] = reached;
  // What was dismissed comes back on another day, and for another amount.
  const subject = JSON.stringify([resetsAt, cap ? [cap.cap, cap.unit] : warnAt]);
  if (!(cap || warning) || dismissed === subject) return null;
  const actions = (
    <Unprompted key={subject}>
      {cap && <RaiseButton reached={reached} />}
      <Button small onClick={() => showSettings('budgets')}>
        {workspace.cap ? 'Budgets…' : 'Set a cap…'}
      </Button>
      <Button small variant="ghost" onClick={() => setDismissed(subject)}>
        Dismiss
      </Button>
    </Unprompted>
  );
  return (
    <Notice banner tone={cap ? 'danger' : 'warning'} actions={actions}>
      <p>{cap ? describeRefusals(reached) : warning}</p>
    </Notice>
  );
}

export function LoopBars() {
  const loops = useBudget((state) => state.status?.loops);
  return loops?.map((loop) => <LoopBar key={String(loop.agents)} loop={loop} />);
}

function LoopBar({ loop }: { loop: Loop }) {
  const { agents, lastAt } = loop;
  const paused = useDebugger((state) =>
    agents.every((name) => state.paused.some(({ agent }) => agent === name)),
  );
  // The debugger's bar takes over, and continues them.
  if (paused) return null;
  const actions = (
    <Unprompted>
      <Button small icon={Pause} variant="primary" onClick={() => api.budget.pauseLoop({ agents })}>
        Pause the loop
      </Button>
      <Button small icon={Square} onClick={() => services.stopAgents(agents)}>
        Stop them
      </Button>
      <Button small variant="ghost" onClick={() => api.budget.dismissLoop({ agents })}>
        Dismiss
      </Button>
    </Unprompted>
  );
  return (
    <Notice banner tone="warning" actions={actions}>
      <p>
        {describeLoop(loop)} The latest was at {formatTime(lastAt).slice(0, 8)}.
      </p>
    </Notice>
  );
}
