import { ChevronRight, List } from 'lucide-react';
import { lazy, useMemo } from 'react';
import { formatDuration } from '../../../../base/format.ts';
import {
  describeCost,
  describeTokens,
  formatCost,
  formatTokens,
  tokensIn,
} from '../../../../model/loom/figures.ts';
import { addTotals, noTotals } from '../../../../model/loom/threads.ts';
import { IconButton } from '../../../ui/controls/button.tsx';
import { Segmented } from '../../../ui/controls/segmented.tsx';
import { Boundary } from '../../../ui/feedback/boundary.tsx';
import { setMode, useLoom } from '../store.ts';
import { RowList } from './row-list.tsx';
import type { OutlineRow } from './rows.ts';
import { rowsOf } from './rows.ts';
import { isHead, nodeOf, pathTo, type TreeNode, titleOf } from './tree.ts';
import { Waterfall } from './waterfall.tsx';

const Graph = lazy(() => import('./graph.tsx'));

const modes = [
  { value: 'outline', label: 'Outline' },
  { value: 'graph', label: 'Graph' },
  { value: 'waterfall', label: 'Waterfall' },
] as const;

export function TreePane() {
  const mode = useLoom((state) => state.mode);
  const listOpen = useLoom((state) => state.listOpen);
  const threadId = useLoom((state) => state.threadId);
  const tree = useLoom((state) => state.tree);
  const collapsed = useLoom((state) => state.collapsed);
  const top = useLoom(({ focus }) => nodeOf(tree, focus));
  const rows = useMemo(() => rowsOf(top ? [top] : tree.roots, collapsed), [tree, top, collapsed]);
  // From the tree, which in a replay holds only what had happened by then.
  const totals = tree.roots.reduce((sum, { below }) => addTotals(sum, below), noTotals);
  const key = `${threadId} ${top?.id}`;
  return (
    <div className="fill">
      <div className="toolbar loom-tree-head">
        <IconButton
          icon={List}
          label="Thread list"
          pressed={listOpen}
          onClick={() => useLoom.setState({ listOpen: !listOpen })}
        />
        <Segmented label="Show the thread as" value={mode} options={modes} onChange={setMode} />
        {tokensIn(totals) > 0 && (
          <span
            className="grow truncate muted small numeric"
            title={`${describeTokens(totals)}. ${describeCost(totals)}.`}
          >
            {/* The thread list shows the cost, and leaves no room for it here. */}
            {[`${formatTokens(totals)} tokens`, !listOpen && formatCost(totals)].filter(Boolean).join(' · ')}
          </span>
        )}
      </div>
      {top && <Breadcrumb top={top} />}
      {rows.length > 0 && (
        <Boundary key={key}>
          {mode === 'outline' && <Outline rows={rows} />}
          {mode === 'waterfall' && <Waterfall rows={rows} />}
          {mode === 'graph' && <Graph rows={rows} />}
        </Boundary>
      )}
    </div>
  );
}

function Breadcrumb({ top }: { top: TreeNode }) {
  const above = pathTo(top.parent).filter((node) => isHead(node) && node.branch.origin !== 'root');
  return (
    <nav className="loom-crumbs row wrap small" aria-label="Root of the tree">
      {[undefined, ...above].map((node) => (
        <span key={node?.id ?? ''} className="row">
          <button type="button" className="link" onClick={() => useLoom.setState({ focus: node?.id })}>
            {node ? titleOf(node) : 'Whole thread'}
          </button>
          <ChevronRight className="muted" />
        </span>
      ))}
      {titleOf(top)}
    </nav>
  );
}

function Outline({ rows }: { rows: OutlineRow[] }) {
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
