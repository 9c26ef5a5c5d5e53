import { useMemo } from 'react';
import { formatDuration } from '../../../../base/format.ts';
import { describeCost, describeTokens, formatCost, formatTokens, tokensIn } from '../figures.ts';
import { RowList } from './row-list.tsx';
import type { OutlineRow } from './rows.ts';

export function Outline({ rows }: { rows: OutlineRow[] }) {
  const longest = useMemo(() => rows.reduce((most, row) => Math.max(most, row.durationMs), 1), [rows]);
  const hasCost = useMemo(() => rows.some(({ totals }) => totals.priced + totals.unpriced > 0), [rows]);
  const figures = ({ durationMs, totals }: OutlineRow) =>
    totals.turns > 0 && (
      <>
        <span className="loom-meter" title={formatDuration(durationMs)}>
          <span style={{ width: `${(100 * durationMs) / longest}%` }} />
        </span>
        <span className="loom-figure" title={describeTokens(totals)}>
          {tokensIn(totals) > 0 && formatTokens(totals)}
        </span>
        {hasCost && (
          <span className="loom-figure" data-wide title={describeCost(totals)}>
            {formatCost(totals)}
          </span>
        )}
      </>
    );
  return <RowList rows={rows} label="Outline" figures={figures} />;
}
