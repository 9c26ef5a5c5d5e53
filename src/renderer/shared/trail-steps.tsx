import './trail-steps.css';
import {
  ArrowRight,
  Ban,
  Brain,
  Check,
  CircleDashed,
  CircleDot,
  FileCode,
  Filter,
  Inbox,
  type LucideIcon,
  MessageCircleQuestion,
  MessageCircleReply,
  Pause,
  Send,
  Zap,
} from 'lucide-react';
import { plural } from '../../base/format.ts';
import { describeStep, type StrandTrail, type TrailStep } from '../../model/debugger/trail.ts';
import { services } from '../app/services.ts';
import { AgentName, hueOf } from '../ui/agent-name.tsx';
import { Badge } from '../ui/controls/badge.tsx';
import { IconButton } from '../ui/controls/button.tsx';
import { attempt } from '../ui/feedback/toast.tsx';

const icons: Record<TrailStep['type'], LucideIcon> = {
  unreadable: Ban,
  hook: Filter,
  state: CircleDot,
  receiver: Inbox,
  closed: CircleDashed,
  unhandled: Ban,
  proposed: ArrowRight,
  committed: Check,
  turn: Brain,
  sender: Zap,
  answer: MessageCircleReply,
  asked: MessageCircleQuestion,
  unanswered: Ban,
  sent: Send,
  refused: Ban,
};

/** When more routes than this were skipped, they are folded into one line. */
const unfoldedClosed = 2;

interface StrandStepsProps {
  trail: StrandTrail;
  /** What a click on a step's subject does, if anything. */
  actionOf(step: TrailStep): (() => unknown) | undefined;
}

/** What one strand did with one message. */
export function StrandSteps({ trail, actionOf }: StrandStepsProps) {
  const { agent, strand, steps, pausedAt } = trail;
  const closed = steps.filter(({ type }) => type === 'closed');
  const folded = closed.length > unfoldedClosed ? closed : [];
  const row = (step: TrailStep) => (
    <Step key={steps.indexOf(step)} step={step} trail={trail} actionOf={actionOf} />
  );
  return (
    <section
      className="trail-strand"
      style={hueOf(agent)}
      aria-label={`Trail in ${agent}${strand ? `, ${strand}` : ''}`}
    >
      <h4 className="row">
        <AgentName name={agent} />
        {strand && <Badge>{strand}</Badge>}
      </h4>
      <ol className="trail-steps">
        {steps.filter((step) => !folded.includes(step)).map(row)}
        {pausedAt && (
          <li className="trail-step" data-tone="stop">
            <Pause />
            <p>
              Paused before <span className="mono">{pausedAt}</span>
            </p>
          </li>
        )}
      </ol>
      {folded.length > 0 && (
        <details>
          <summary className="small muted">
            {plural(folded.length, 'receiver')} not open in this state
          </summary>
          <ol className="trail-steps">{folded.map(row)}</ol>
        </details>
      )}
    </section>
  );
}

function Step({ step, trail, actionOf }: StrandStepsProps & { step: TrailStep }) {
  const { label, subject, text, tone } = describeStep(step);
  const Icon = icons[step.type];
  const action = actionOf(step);
  const place = 'error' in step ? (step.error?.where ?? (step.error && step.source)) : undefined;
  return (
    <li className="trail-step" data-tone={tone}>
      <Icon />
      <p className="grow">
        <span className="muted">{subject ? label : `${label}:`}</span>{' '}
        {action ? (
          <button type="button" className="link mono" title={step.route} onClick={() => attempt(action)}>
            {subject}
          </button>
        ) : (
          <span className="mono">{subject}</span>
        )}{' '}
        <span className={step.type === 'sent' ? 'mono trail-payload' : undefined}>{text}</span>
      </p>
      {place && (
        <IconButton
          small
          icon={FileCode}
          label="Open where it failed"
          onClick={() => services.openFile(trail.agent, place.file, place.line)}
        />
      )}
    </li>
  );
}
