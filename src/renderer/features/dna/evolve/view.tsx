import './evolve.css';
import { Dna, GitBranch, Pause, Play, Sprout, Square } from 'lucide-react';
import { useState } from 'react';
import type { LiveEvolution } from '../../../../api/evolve.ts';
import { plural } from '../../../../base/format.ts';
import { describeSpent, statusWords } from '../../../../model/evolve/wording.ts';
import { api } from '../../../app/api.ts';
import { useWhole } from '../../../app/layout.ts';
import { showView, useViewActive } from '../../../app/navigation.ts';
import { useStream } from '../../../app/use-query.ts';
import { Badge } from '../../../ui/controls/badge.tsx';
import { Button } from '../../../ui/controls/button.tsx';
import { EmptyState, ErrorNotice, Loading, Notice } from '../../../ui/feedback/notice.tsx';
import { useAction } from '../../../ui/forms/use-action.ts';
import { useMediaQuery } from '../../../ui/use-media-query.ts';
import { FamilyTree } from './family-tree.tsx';
import { GeneEffects, MemberDetails, ScoreAgainstCost } from './findings.tsx';
import { openAsDraft, useShownEvolution } from './store.ts';

const tones = { running: 'accent', paused: 'neutral', failed: 'danger', done: 'neutral' } as const;

export default function EvolutionView() {
  const { id } = useShownEvolution();
  const { data, error, loading } = useStream<LiveEvolution>(
    id !== undefined && ((options) => api.evolve.watch({ id }, options)),
    [id],
  );
  const isTight = useMediaQuery('(width < 1700px)');
  useWhole(useViewActive() && isTight && 'frame');
  if (data) return <Evolution key={data.id} evolution={data} />;
  if (loading) return <Loading />;
  if (error && error.code !== 'unknown_evolution') return <ErrorNotice banner error={error} />;
  return (
    <EmptyState
      icon={Sprout}
      title="No evolution is open"
      actions={
        <Button icon={Dna} onClick={() => showView('dna')}>
          Go to the DNA editor
        </Button>
      }
    >
      Pick some parents there, and press Evolve to search for a child that scores better.
    </EmptyState>
  );
}

function Evolution({ evolution }: { evolution: LiveEvolution }) {
  const { id, status, activity, members, outcome, parents, cases } = evolution;
  const [chosen, setChosen] = useState<number>();
  const winner = members.find((member) => member.status === 'winner');
  const leader = members.filter(({ isParent }) => !isParent).sort((a, b) => a.rank - b.rank)[0];
  const picking = { members, picked: chosen ?? (winner ?? leader)?.id, onPick: setChosen };
  const act = useAction((work: () => Promise<unknown>) => work());
  const isPausing = activity?.isPausing ?? false;
  const doing = winner
    ? `Measuring ${winner.name} and its parents on the held-out cases.`
    : `Searching on ${plural(cases.search, 'case')}. Scores here flatter the best child, so ${cases.heldOut} are held out to measure it.`;

  return (
    <div className="fill">
      <header className="toolbar">
        <h3 className="truncate">
          {parents.join(' + ')} on {evolution.evaluation}
        </h3>
        <Badge tone={tones[status]}>{isPausing ? 'Pausing' : statusWords[status]}</Badge>
        <span className="small muted grow truncate numeric">
          {describeSpent(evolution)} · seed {evolution.seed}
        </span>
        {status === 'running' && (
          <Button
            icon={isPausing ? Square : Pause}
            onClick={() => act.run(() => api.evolve.pause({ id, now: isPausing }))}
          >
            {isPausing ? 'Stop now' : 'Pause'}
          </Button>
        )}
        {(status === 'paused' || status === 'failed') && (
          <Button icon={Play} onClick={() => act.run(() => api.evolve.resume({ id }))}>
            Resume
          </Button>
        )}
        {outcome && winner && (
          <Button
            variant={outcome.verdict === 'better' ? 'primary' : undefined}
            icon={GitBranch}
            onClick={() => act.run(() => openAsDraft(id, winner.id))}
          >
            Open the best child
          </Button>
        )}
      </header>
      <ErrorNotice banner error={act.error ?? evolution.error} />
      {status === 'running' && (
        <Notice banner>
          {isPausing ? 'It pauses once the cases that have begun have ended.' : (activity?.doing ?? doing)}
        </Notice>
      )}
      {status === 'paused' && (
        <Notice banner>All that it has learned is kept, and it goes on from there.</Notice>
      )}
      {outcome && (
        <Notice banner tone={outcome.verdict === 'better' ? 'success' : 'neutral'}>
          {outcome.text}
        </Notice>
      )}
      {evolution.notes.length > 0 && (
        <Notice banner tone="warning">
          {evolution.notes.join(' ')}
        </Notice>
      )}
      <div className="evolve-board">
        <section className="fill" aria-label="Family tree">
          <FamilyTree id={id} {...picking} />
        </section>
        <section className="fill" aria-label="Picked child">
          <MemberDetails id={id} {...picking} />
        </section>
        <section className="fill" aria-label="Genes">
          <GeneEffects {...evolution} />
        </section>
        <section className="fill" aria-label="Score against cost">
          <ScoreAgainstCost {...picking} />
        </section>
      </div>
    </div>
  );
}
