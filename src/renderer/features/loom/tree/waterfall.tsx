import { useMemo } from 'react';
import { formatDuration } from '../../../../base/format.ts';
import { RowList } from './row-list.tsx';
import type { OutlineRow } from './rows.ts';
import { timelineOf } from './timeline.ts';

/** A loop in code may call a gate thousands of times. */
const MOST_BARS = 40;
/** The legend names the model, and those that took longest. */
const NAMED = 3;

export function Waterfall({ rows }: { rows: OutlineRow[] }) {
  const { busyMs, place, spent } = useMemo(() => timelineOf(rows.map(({ node }) => node)), [rows]);
  const legend = spent.filter(({ kind }, rank) => rank < NAMED || kind === 'model');

  function bar(key: string, name: string, at: number, ms: number, kind: string) {
    const left = place(at);
    const style = { left: `${100 * left}%`, width: `${100 * (place(at + ms) - left)}%` };
    return (
      <span
        key={key}
        className="loom-bar"
        data-kind={kind}
        style={style}
        title={`${name}: ${formatDuration(ms)}`}
      />
    );
  }

  const figures = ({ node: { kind, at, modelMs, durationMs, gates, branch }, ...row }: OutlineRow) => (
    <>
      <span className="loom-track">
        {kind === 'turn' && [
          bar(
            'medium',
            branch.recorded ? 'Until its next call' : 'Sandbox',
            at + modelMs,
            durationMs - modelMs,
            'medium',
          ),
          bar('model', 'Model', at, modelMs, 'model'),
          ...gates
            .slice(0, MOST_BARS)
            .map((gate) =>
              bar(
                gate.id,
                gate.atMost ? `${gate.gate}, at most` : gate.gate,
                gate.at,
                gate.durationMs,
                gate.failed ? 'failed' : 'gate',
              ),
            ),
        ]}
      </span>
      <span className="loom-figure" data-wide>
        {row.totals.turns > 0 && formatDuration(row.durationMs)}
      </span>
    </>
  );

  return (
    <>
      <p className="loom-legend row wrap small">
        <b title="Time in which nothing ran is left out.">{formatDuration(busyMs)} at work</b>
        {legend.map(({ name, ms, kind }) => (
          <span key={`${kind} ${name}`} className="row muted">
            <span className="loom-bar" data-kind={kind} />
            {name} {formatDuration(ms)}
          </span>
        ))}
      </p>
      <RowList rows={rows} label="Waterfall" figures={figures} />
    </>
  );
}
