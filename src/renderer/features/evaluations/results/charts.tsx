import { Coins, Timer } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { formatDate, formatDuration, plural } from '../../../../base/format.ts';
import type { EvaluationRun } from '../../../../model/evaluation/runs.ts';
import { formatInterval, formatScore } from '../../../../model/evaluation/wording.ts';
import { formatDollars } from '../../../../model/loom/figures.ts';
import { hueOf } from '../../../ui/agent-name.tsx';
import { IconButton } from '../../../ui/controls/button.tsx';
import { Tooltip } from '../../../ui/controls/tooltip.tsx';
import { runTitle } from '../run-actions.ts';
import { useEvaluations } from '../store.ts';

const MOST_POINTS = 24;
/** The share of the width that is left free beside the first and the last run. */
const INSET = 0.06;

interface ChartProps {
  /** Newest first. */
  runs: EvaluationRun[];
  shown: EvaluationRun;
}

interface Point {
  run: EvaluationRun;
  /** From 0 to 1. */
  x: number;
  /** What `x` stands for. */
  place: string;
}

/** The latest runs that are done, oldest first. The score of a part of the cases would not compare with theirs. */
const charted = (runs: EvaluationRun[]) =>
  runs
    .filter(({ status }) => status === 'done')
    .slice(0, MOST_POINTS)
    .toReversed();

export function ScoreOverTime({ runs, shown }: ChartProps) {
  const done = charted(runs);
  const points = done.map((run, at) => ({
    run,
    x: INSET + ((1 - 2 * INSET) * at) / Math.max(1, done.length - 1),
    place: formatDate(run.startedAt),
  }));
  const label = (run?: EvaluationRun) => (run ? `Run ${run.id}` : '');
  return (
    <Chart
      title="Score over time"
      points={points}
      shown={shown}
      ends={[label(done[0]), label(done.slice(1).at(-1))]}
    >
      {points.map(({ run, x }, at) => {
        const before = points.slice(0, at).findLast((other) => other.run.variant.name === run.variant.name);
        return (
          before?.run.basis === run.basis && (
            <line
              key={run.id}
              className="eval-trend"
              style={hueOf(run.variant.name)}
              x1={across(before.x)}
              y1={down(before.run.summary.score)}
              x2={across(x)}
              y2={down(run.summary.score)}
            />
          )
        );
      })}
    </Chart>
  );
}

const measures = {
  cost: {
    of: ({ summary: { totals, results } }: EvaluationRun) =>
      totals.unpriced > 0 ? undefined : totals.cost / results,
    format: formatDollars,
  },
  duration: { of: ({ summary }: EvaluationRun) => summary.meanMs, format: formatDuration },
};

/** It shows a case's duration in place of cost while no run has a known cost. */
export function ScoreAgainstCost({ runs, shown }: ChartProps) {
  const done = charted(runs);
  const [picked, pick] = useState<keyof typeof measures>();
  const measure =
    picked ?? (done.length === 0 || done.some((run) => measures.cost.of(run)) ? 'cost' : 'duration');
  const { of, format } = measures[measure];
  const known = done.filter((run) => of(run) !== undefined);
  const most = Math.max(0, ...known.map((run) => of(run) ?? 0)) * 1.15;
  const points = known.map((run) => {
    const value = of(run) ?? 0;
    return { run, x: most && value / most, place: `${format(value)} a case` };
  });
  const other = measure === 'cost' ? 'duration' : 'cost';
  const unknown = done.length - known.length;
  return (
    <Chart
      title={`Score against ${measure}`}
      points={points}
      shown={shown}
      ends={[
        unknown > 0 ? `${plural(unknown, 'run')} of unknown price left out` : '0',
        most ? `${format(most)} a case` : '',
      ]}
      empty={unknown > 0 ? 'The price of these runs’ model is unknown.' : undefined}
      action={
        <IconButton
          small
          icon={other === 'cost' ? Coins : Timer}
          label={`Show score against ${other}`}
          onClick={() => pick(other)}
        />
      }
    />
  );
}

const across = (share: number) => `${share * 100}%`;
const down = (score: number) => `${(1 - score) * 100}%`;

interface PlotProps {
  title: string;
  points: Point[];
  shown: EvaluationRun;
  /** The labels at the two ends of the horizontal axis. */
  ends: [string, string];
  empty?: string;
  action?: ReactNode;
  /** Lines to draw under the points. */
  children?: ReactNode;
}

/** Each run is a point with its interval. One that had other cases or scorers than the shown run is hollow. */
function Chart({
  title,
  points,
  shown,
  ends,
  empty = 'Runs appear here once they are done.',
  action,
  children,
}: PlotProps) {
  const { threshold } = shown.settings;
  return (
    <section className="card eval-card" aria-label={title}>
      <header className="row">
        <h3 className="grow truncate">{title}</h3>
        {action}
      </header>
      {points.length === 0 ? (
        <p className="eval-card-empty">{empty}</p>
      ) : (
        <>
          <div className="eval-plot">
            <svg aria-hidden>
              {[0, 0.5, 1].map((score) => (
                <g key={score}>
                  <line className="eval-grid" x2="100%" y1={down(score)} y2={down(score)} />
                  <text x={-6} y={down(score)}>
                    {formatScore(score)}
                  </text>
                </g>
              ))}
              {threshold !== undefined && (
                <line className="eval-threshold" x2="100%" y1={down(threshold)} y2={down(threshold)} />
              )}
              {points.map(({ run: { id, variant, summary }, x }) => (
                <line
                  key={id}
                  className="eval-interval"
                  style={hueOf(variant.name)}
                  x1={across(x)}
                  x2={across(x)}
                  y1={down(summary.interval[0])}
                  y2={down(summary.interval[1])}
                />
              ))}
              {children}
            </svg>
            {points.map((point) => (
              <Mark key={point.run.id} point={point} shown={shown} />
            ))}
          </div>
          <p className="eval-axis">
            <span className="truncate">{ends[0]}</span>
            <span>{ends[1]}</span>
          </p>
        </>
      )}
    </section>
  );
}

function Mark({ point: { run, x, place }, shown }: { point: Point; shown: EvaluationRun }) {
  const differs = run.basis !== shown.basis;
  const score = `${formatScore(run.summary.score)} (${formatInterval(run.summary)})`;
  const text = `${runTitle(run)}: ${score}, ${place}${differs ? ', with other cases or scorers' : ''}`;
  return (
    <Tooltip text={text}>
      <button
        type="button"
        className="eval-point"
        aria-label={text}
        aria-current={run.id === shown.id}
        data-hollow={differs}
        style={{ ...hueOf(run.variant.name), left: across(x), top: down(run.summary.score) }}
        onClick={() => useEvaluations.setState({ chosen: { run: run.id } })}
      />
    </Tooltip>
  );
}
