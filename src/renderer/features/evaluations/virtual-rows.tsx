import { useVirtualizer } from '@tanstack/react-virtual';
import { type ReactNode, useRef, useState } from 'react';
import type { RowPage } from '../../../model/evaluation/views.ts';

/** Rows are fetched in blocks of this many: the block at the top of the view, with one on either side. */
const BLOCK = 50;

/** The rows to fetch for a table, which moves them as it scrolls. */
export function useRowRange() {
  const [offset, setOffset] = useState(0);
  return {
    range: { offset, limit: 3 * BLOCK },
    onScrolledTo: (first: number) => setOffset(Math.max(0, Math.floor(first / BLOCK) - 1) * BLOCK),
  };
}

export function useVirtualRows(
  total: number,
  rowHeight: number,
  headHeight: number,
  onScrolledTo: (first: number) => void,
) {
  const scroller = useRef<HTMLDivElement>(null);
  const virtual = useVirtualizer({
    count: total,
    getScrollElement: () => scroller.current,
    estimateSize: () => rowHeight,
    paddingEnd: headHeight,
    scrollPaddingEnd: headHeight,
    overscan: 8,
    onChange: ({ range }) => onScrolledTo(range?.startIndex ?? 0),
  });
  return { scroller, virtual, rowHeight };
}

interface VirtualRowsProps<Row> {
  rows: ReturnType<typeof useVirtualRows>;
  page: RowPage<Row>;
  /** Draws a `tr` of the table's row height, with its `aria-rowindex`. */
  children(row: Row, rowIndex: number): ReactNode;
}

/** A table's body that draws only the rows in view. One that is not fetched yet is left blank. */
export function VirtualRows<Row>({ rows: { virtual, rowHeight }, page, children }: VirtualRowsProps<Row>) {
  const shown = virtual.getVirtualItems().flatMap(({ index }) => {
    const row = page.rows[index - page.offset];
    return row ? { row, index } : [];
  });
  const above = shown[0]?.index ?? 0;
  const spacer = (count: number) => count > 0 && <tr style={{ height: count * rowHeight }} />;
  return (
    <tbody>
      {spacer(above)}
      {shown.map(({ row, index }) => children(row, index + 2))}
      {spacer(page.total - above - shown.length)}
    </tbody>
  );
}
