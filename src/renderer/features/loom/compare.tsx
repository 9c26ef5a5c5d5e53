import './compare.css';
import { ArrowLeft } from 'lucide-react';
import { useMemo, useState } from 'react';
import { formatCount, formatDuration, plural } from '../../../base/format.ts';
import { describeCost, formatDollars, roughly, tokensIn } from '../../../model/loom/figures.ts';
import type { Totals } from '../../../model/loom/threads.ts';
import { Button } from '../../ui/controls/button.tsx';
import { Select } from '../../ui/forms/form.tsx';
import { StatusBadge, statusOf } from './badges.tsx';
import { useLoom } from './store.ts';
import { Card } from './transcript/card.tsx';
import { divergenceOf } from './tree/divergence.ts';
import { nodeOf, pathTo, summaryOf, timeOf, totalsOf } from './tree/tree.ts';

const PAGE = 20;

function signed(difference: number, format: (size: number) => string): string {
  return `${difference < 0 ? '−' : difference > 0 ? '+' : '±'}${format(Math.abs(difference))}`;
}

function costDifference(a: Totals, b: Totals): string | false {
  if (a.unpriced + b.unpriced > 0) return 'cost unknown';
  return a.priced + b.priced > 0 && roughly(a, b) + signed(b.cost - a.cost, formatDollars);
}

export function Compare({ pair }: { pair: [string, string] }) {
  const tree = useLoom((state) => state.tree);
  const running = useLoom((state) => state.running);
  const [length, setLength] = useState(PAGE);
  const [startOpen, setStartOpen] = useState(false);
  const { start, sides, rows, firstDifference } = useMemo(
    () =>
      divergenceOf(
        pathTo(nodeOf(tree, pair[0])),
        pathTo(nodeOf(tree, pair[1])),
        pair.map((id) => running.includes(id)),
      ),
    [tree, pair, running],
  );
  const totals = [totalsOf(sides[0]), totalsOf(sides[1])] as const;
  const options = [...tree.branches.values()].map(({ id, name, nodes: [head] }) => {
    return { value: id, label: head?.line ? `${name}: ${summaryOf(head)}` : name };
  });
  const difference = [
    signed(totals[1].turns - totals[0].turns, (count) => plural(count, 'turn')),
    `${roughly(...totals)}${signed(tokensIn(totals[1]) - tokensIn(totals[0]), formatCount)} tokens`,
    signed(timeOf(sides[1]) - timeOf(sides[0]), formatDuration),
    costDifference(...totals),
  ];

  return (
    <section className="fill" aria-label="Comparison">
      <div className="toolbar">
        <Button variant="ghost" icon={ArrowLeft} onClick={() => useLoom.setState({ comparing: undefined })}>
          Back to the thread
        </Button>
        <span className="grow" />
        <span className="muted small">
          Right against left{pair.some((id) => running.includes(id)) && ', so far'}
        </span>
        <output className="numeric" aria-label="Difference">
          {difference.filter(Boolean).join(' · ')}
        </output>
      </div>
      <div className="loom-pair loom-sides">
        {([0, 1] as const).map((side) => {
          const branch = tree.branches.get(pair[side]);
          const choose = (id: string) =>
            useLoom.setState({ comparing: side === 0 ? [id, pair[1]] : [pair[0], id] });
          return (
            <div key={side} className="stack">
              <Select
                aria-label={side === 0 ? 'Left branch' : 'Right branch'}
                value={pair[side]}
                options={options}
                onChange={choose}
              />
              <p className="row small muted numeric">
                {branch && <StatusBadge status={statusOf(branch, running)} />}
                {plural(totals[side].turns, 'turn')} · {roughly(totals[side])}
                {plural(tokensIn(totals[side]), 'token')} · {formatDuration(timeOf(sides[side]))} ·{' '}
                {describeCost(totals[side])}
              </p>
            </div>
          );
        })}
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <div className="scroll" tabIndex={0}>
        {start.length > 0 && (
          <details className="loom-shared" onToggle={(event) => setStartOpen(event.currentTarget.open)}>
            <summary className="muted small">{plural(start.length, 'step')} in common</summary>
            <div className="loom-cards">
              {start.length > PAGE && <p className="loom-gap muted small">The last {PAGE}</p>}
              {startOpen && start.slice(-PAGE).map((node) => <Card key={node.id} node={node} bare />)}
            </div>
          </details>
        )}
        {rows.slice(0, length).map(([left, right], index) => (
          <div key={`${left?.id} ${right?.id}`} className="loom-pair">
            {index === firstDifference && (
              <h3 className="loom-parting eyebrow">The replies differ from here</h3>
            )}
            <div>{left && <Card node={left} bare />}</div>
            <div>{right && <Card node={right} bare />}</div>
          </div>
        ))}
        {rows.length > length && (
          <div className="loom-cards">
            <button type="button" className="loom-gap link small" onClick={() => setLength(length + PAGE)}>
              {plural(rows.length - length, 'later step')}
            </button>
          </div>
        )}
      </div>
    </section>
  );
}
