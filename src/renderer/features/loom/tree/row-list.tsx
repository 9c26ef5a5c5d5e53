import { Bookmark, ChevronDown, ChevronRight } from 'lucide-react';
import { type KeyboardEvent, type ReactNode, useEffect, useMemo, useRef } from 'react';
import { ErrorsIcon, NodeIcon, StatusIcon } from '../badges.tsx';
import { PickList, usePickList } from '../pick-list.tsx';
import { inspect, pick, pickedNode, setCollapsed, useLoom } from '../store.ts';
import type { OutlineRow } from './rows.ts';
import { isHead, summaryOf, type TreeNode, titleOf } from './tree.ts';

const ROW_HEIGHT = 28;
const PAGE_ROWS = 12;

/** The tree as rows that the keyboard walks. `figures` fills the right of each. */
export function RowList({
  rows,
  label,
  figures,
}: {
  rows: OutlineRow[];
  label: string;
  figures(row: OutlineRow): ReactNode;
}) {
  const picked = useLoom(pickedNode);
  const caused = useLoom((state) => state.caused);
  const current = useMemo(() => rows.findIndex(({ node }) => node === picked), [rows, picked]);
  const list = usePickList(rows.length, ROW_HEIGHT);
  const { virtual } = list;

  // A growing thread pulls the list along only while the reader is at its end.
  const chosen = useLoom((state) => state.picked);
  const shown = useRef<{ chosen?: string; index: number }>({ index: -1 });
  useEffect(() => {
    if (current < 0) return;
    const wasInView = shown.current.index <= (virtual.range?.endIndex ?? Number.POSITIVE_INFINITY) + 1;
    if (shown.current.chosen !== chosen || (shown.current.index !== current && wasInView))
      virtual.scrollToIndex(current);
    shown.current = { chosen, index: current };
  }, [chosen, current, virtual]);

  function onKeyDown(event: KeyboardEvent): void {
    const row = rows[current];
    const go = (index: number) => () => {
      const target = rows[Math.max(0, Math.min(rows.length - 1, index))];
      if (target) pick(target.node);
    };
    const keys: Record<string, () => void> = {
      ArrowDown: go(current + 1),
      ArrowUp: go(current - 1),
      PageDown: go(current + PAGE_ROWS),
      PageUp: go(current - PAGE_ROWS),
      Home: go(0),
      End: go(rows.length),
      ArrowLeft: () => (row?.expanded ? setCollapsed(row.node.id, true) : row?.owner && pick(row.owner.node)),
      ArrowRight: () =>
        row?.expanded === false ? setCollapsed(row.node.id, false) : row?.expanded && go(current + 1)(),
      Enter: () => row && inspect(row.node),
    };
    if (!keys[event.key] || event.altKey) return;
    event.preventDefault();
    keys[event.key]?.();
  }

  return (
    <PickList list={list} role="tree" label={label} rows={rows} current={current} onKeyDown={onKeyDown}>
      {(row, placed) => (
        // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the tree takes the keys
        <div
          key={row.node.id}
          {...placed}
          role="treeitem"
          className="list-row loom-row"
          aria-level={row.level}
          aria-expanded={row.expanded}
          data-caused={caused.has(row.node.id)}
          onClick={() => pick(row.node)}
          onDoubleClick={() => inspect(row.node)}
        >
          <RowLabel row={row} />
          {figures(row)}
        </div>
      )}
    </PickList>
  );
}

function RowLabel({ row: { node, rails, expanded, totals } }: { row: OutlineRow }) {
  const bookmarked = useLoom(({ marks }) => marks[node.id]?.bookmarked);
  const running = useLoom((state) => !node.next && !node.ending && state.running.includes(node.branch.id));
  const status = running ? 'running' : node.ending?.status;
  const { parent, branch } = node;
  const whoOf = (turn?: TreeNode) => turn?.speaker ?? turn?.notes?.node;
  // A name is given where it changes. A sub-agent's is on its first row already.
  const speaker = whoOf(node) !== whoOf(parent) && whoOf(node) !== branch.name && whoOf(node);
  const Chevron = expanded ? ChevronDown : ChevronRight;
  return (
    <span className="loom-row-label">
      {rails.map((kind, depth) => (
        <span key={depth} className="loom-rail" data-kind={kind} />
      ))}
      <Chevron
        className="loom-twisty"
        data-hidden={expanded === undefined}
        onDoubleClick={(event) => event.stopPropagation()}
        onClick={(event) => {
          event.stopPropagation();
          setCollapsed(node.id, !!expanded);
        }}
      />
      <NodeIcon node={node} />
      <span className="grow truncate">
        {isHead(node) && node.branch.origin !== 'root' ? (
          <b>{node.branch.name} </b>
        ) : (
          <span className="visually-hidden">{titleOf(node)}: </span>
        )}
        {speaker && <b>{speaker} </b>}
        {node.kind === 'fold' ? <span className="muted">Earlier turns folded</span> : summaryOf(node)}
      </span>
      {bookmarked && <Bookmark className="loom-bookmark" />}
      {status !== 'failed' && <ErrorsIcon count={totals.errors} />}
      {status && <StatusIcon status={status} />}
    </span>
  );
}
