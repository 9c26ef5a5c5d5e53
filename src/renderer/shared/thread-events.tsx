import './thread-events.css';
import { CircleAlert, CornerDownRight, MessageSquare, Sparkles, Wrench } from 'lucide-react';
import { plural } from '../../base/format.ts';
import type { TrialThread } from '../../model/evaluation/trial.ts';
import { formatTokens, labelCost, tokensIn } from '../../model/loom/figures.ts';
import type { Totals } from '../../model/loom/threads.ts';

const eventIcons = {
  intent: MessageSquare,
  reply: Sparkles,
  call: Wrench,
  result: CornerDownRight,
  error: CircleAlert,
};

/** What an agent and its model said and called in a scratch deployment, under a line of figures. */
export function ThreadEvents({
  thread: { models, totals, events },
  open,
}: {
  thread: TrialThread;
  open: boolean;
}) {
  return (
    <details className="thread-events" open={open}>
      <summary className="small muted">
        {models.join(', ')} · {describeTotals(totals)}
      </summary>
      {events.map(({ type, text }, at) => {
        const Icon = eventIcons[type];
        return (
          <p key={at} data-type={type}>
            <Icon role="img" aria-hidden={false} aria-label={type} />
            <span>{text}</span>
          </p>
        );
      })}
    </details>
  );
}

export function describeTotals(totals: Totals): string {
  const tokens = tokensIn(totals) > 0 && `${formatTokens(totals)} tokens`;
  return [plural(totals.turns, 'turn'), tokens, labelCost(totals)].filter(Boolean).join(' · ');
}
