import { CornerUpLeft } from 'lucide-react';
import { useEffect, useRef } from 'react';
import { plural } from '../../../base/format.ts';
import { absences, groupAbsent, type StrandTrail, type TrailStep } from '../../../model/debugger/trail.ts';
import { CommandButton } from '../../app/command-button.tsx';
import type { ViewId } from '../../app/ids.ts';
import { type Selection, select } from '../../app/navigation.ts';
import { useTrail } from '../../shared/debugger.ts';
import { StrandSteps } from '../../shared/trail-steps.tsx';
import { AgentName } from '../../ui/agent-name.tsx';
import { ErrorNotice } from '../../ui/feedback/notice.tsx';
import { Section } from '../../ui/section.tsx';
import { showTrail, useDebuggerUi } from './store.ts';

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
          <StrandSteps
            key={strand.traceId}
            trail={strand}
            actionOf={(step) => {
              const link = linkOf(step, strand);
              return link && (() => select(...link));
            }}
          />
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
