import { useVirtualizer } from '@tanstack/react-virtual';
import { type ComponentProps, type KeyboardEvent, type ReactNode, useId, useRef } from 'react';

export function usePickList(count: number, rowHeight: number) {
  const scroller = useRef<HTMLDivElement>(null);
  const virtual = useVirtualizer({
    count,
    getScrollElement: () => scroller.current,
    estimateSize: () => rowHeight,
    overscan: 6,
  });
  return { scroller, virtual };
}

interface PickListProps<Row> {
  list: ReturnType<typeof usePickList>;
  role: 'listbox' | 'tree';
  label: string;
  rows: readonly Row[];
  /** The index of the picked row. */
  current: number;
  onKeyDown(event: KeyboardEvent): void;
  /** `placed` goes on the row's element. */
  children(row: Row, placed: ComponentProps<'div'>): ReactNode;
}

/** Draws only the rows in view. The list keeps the focus and takes the keys, so that a row can come and go. */
export function PickList<Row>({ list, role, label, rows, current, onKeyDown, children }: PickListProps<Row>) {
  const id = useId();
  const items = list.virtual.getVirtualItems();
  const active = items.some(({ index }) => index === current) ? `${id}-${current}` : undefined;
  const widget = { role, tabIndex: 0, 'aria-label': label, 'aria-activedescendant': active, onKeyDown };
  return (
    <div ref={list.scroller} className="scroll loom-list" {...widget}>
      <div style={{ height: list.virtual.getTotalSize(), position: 'relative' }}>
        {items.map(({ index, start, size }) => {
          const row = rows[index];
          const placed = {
            id: `${id}-${index}`,
            'aria-selected': index === current,
            style: { top: start, height: size },
          };
          return row && children(row, placed);
        })}
      </div>
    </div>
  );
}
