import {
  ArrowRight,
  Ban,
  Brain,
  Check,
  CircleDashed,
  CircleDot,
  CornerUpLeft,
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
import { useEffect, useRef } from 'react';
import { plural } from '../../../base/format.ts';
import {
  absences,
  describeStep,
  groupAbsent,
  type StrandTrail,
  type TrailStep,
} from '../../../model/debugger/trail.ts';
import { CommandButton } from '../../app/command-button.tsx';
import type { ViewId } from '../../app/ids.ts';
import { type Selection, select } from '../../app/navigation.ts';
import { services } from '../../app/services.ts';
import { useTrail } from '../../shared/debugger.ts';
import { AgentName, Badge, hueOf } from '../../ui/controls/badge.tsx';
import { IconButton } from '../../ui/controls/button.tsx';
import { ErrorNotice } from '../../ui/feedback/notice.tsx';
import { Section } from '../../ui/section.tsx';
import { showTrail, useDebuggerUi } from './store.ts';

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
const namedAbsent = 4;

export function TrailSection({ selection }: { selection: Selection }) {
  return selection.kind === 'message' && <Trail id={selection.id} />;
}

function Trail({ id }: { id: number }) {
  const { data: trail, error } = useTrail(id);
  const top = useRef<HTMLDivElement>(null);
  const wanted = useDebuggerUi(({ wantedTrail }) => wantedTrail === id) && trail !== undefined;
  useEffect(() => {
    if (!wanted) return;
    top.current?.scrollIntoView({ block: 'nearest' });
    useDebuggerUi.setState({ wantedTrail: undefined });
  }, [wanted]);
  return (
    <div ref={top}>
      <Section title="Trail" actions={<CommandButton id="time.selected" />}>
        <ErrorNotice error={error} />
        {trail?.causes.map(({ messageId, sender, preview, gene, inferred }) => (
          <button
            key={messageId}
            type="button"
            className="card debug-card"
            onClick={() => showTrail(messageId)}
          >
            <span className="row small">
              <CornerUpLeft />
              <span className="muted truncate">
                Sent by <span className="mono">{gene}</span> {inferred ? 'next after' : 'in answer to'}
              </span>{' '}
              <AgentName name={sender} />
            </span>
            <span className="mono truncate">{preview}</span>
          </button>
        ))}
        {trail?.message.dropped && <p className="muted">No agent got it.</p>}
        {trail?.strands.map((strand) => (
          <StrandSteps key={strand.traceId} trail={strand} />
        ))}
        {trail &&
          groupAbsent(trail).map(({ reason, agents }) => (
            <p key={reason} className="small muted" title={agents.join(', ')}>
              {absences[reason]}: {agents.slice(0, namedAbsent).join(', ')}
              {agents.length > namedAbsent && ` and ${plural(agents.length - namedAbsent, 'other')}`}
            </p>
          ))}
      </Section>
    </div>
  );
}

function StrandSteps({ trail }: { trail: StrandTrail }) {
  const { agent, strand, steps, pausedAt } = trail;
  const closed = steps.filter(({ type }) => type === 'closed');
  const folded = closed.length > unfoldedClosed ? closed : [];
  const row = (step: TrailStep) => <Step key={steps.indexOf(step)} step={step} trail={trail} />;
  return (
    <section
      className="debug-strand"
      style={hueOf(agent)}
      aria-label={`Trail in ${agent}${strand ? `, ${strand}` : ''}`}
    >
      <h4 className="row">
        <AgentName name={agent} />
        {strand && <Badge>{strand}</Badge>}
      </h4>
      <ol className="debug-steps">
        {steps.filter((step) => !folded.includes(step)).map(row)}
        {pausedAt && (
          <li className="debug-step" data-tone="stop">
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
          <ol className="debug-steps">{folded.map(row)}</ol>
        </details>
      )}
    </section>
  );
}

function Step({ step, trail }: { step: TrailStep; trail: StrandTrail }) {
  const { label, subject, text, tone } = describeStep(step);
  const Icon = icons[step.type];
  const link = linkOf(step, trail);
  const place = 'error' in step ? (step.error?.where ?? (step.error && step.source)) : undefined;
  return (
    <li className="debug-step" data-tone={tone}>
      <Icon />
      <p className="grow">
        <span className="muted">{subject ? label : `${label}:`}</span>{' '}
        {link ? (
          <button type="button" className="link mono" title={step.route} onClick={() => select(...link)}>
            {subject}
          </button>
        ) : (
          <span className="mono">{subject}</span>
        )}{' '}
        <span className={step.type === 'sent' ? 'mono debug-payload' : undefined}>{text}</span>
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

/** What a step's subject selects, and the view that shows it. */
function linkOf(
  step: TrailStep,
  { agent, strandName: strand }: StrandTrail,
): [Selection, ViewId] | undefined {
  if (step.type === 'turn') return [{ kind: 'turn', id: step.id }, 'loom'];
  if (step.type === 'sent')
    return step.messageId ? [{ kind: 'message', id: step.messageId }, 'messages'] : undefined;
  if ('states' in step && !('error' in step && step.error)) {
    const state = step.states.flatMap(({ nodes }) => nodes).at(-1);
    return state === undefined ? undefined : [{ kind: 'state', agent, strand, state }, 'flow'];
  }
  return 'gene' in step && step.gene ? [{ kind: 'gene', agent, strand, gene: step.gene }, 'flow'] : undefined;
}
