import type { OutlineRow } from './rows.ts';
import { isHead } from './tree.ts';

/** A row, or with `count` that many rows of a straight run that begins at it. */
export interface RowGroup {
  row: OutlineRow;
  count?: number;
}

export interface Link {
  id: string;
  source: string;
  target: string;
  kind: 'next' | 'fork' | 'child';
}

/** A straight run longer than this is drawn as its ends and a count. */
const LONGEST_RUN = 8;
const MOST_BOXES = 600;

/** The outline's rows as a graph that stays legible however long the thread is. */
export function graphShapeOf(rows: readonly OutlineRow[], pickedId: string | undefined) {
  const plain = ({ node }: OutlineRow) => !isHead(node) && node.next && node.offshoots.length === 0;
  const all: RowGroup[] = [];
  let run: OutlineRow[] = [];

  function addStretch(stretch: OutlineRow[]): void {
    const [first, second] = stretch;
    const last = stretch.at(-1);
    if (!first || !second || !last || stretch.length <= LONGEST_RUN)
      all.push(...stretch.map((row) => ({ row })));
    else all.push({ row: first }, { row: second, count: stretch.length - 2 }, { row: last });
  }

  function endRun(): void {
    // Picking a turn in a short run must not move anything.
    const cut = run.length > LONGEST_RUN ? run.findIndex(({ node }) => node.id === pickedId) + 1 : 0;
    addStretch(run.slice(0, cut));
    addStretch(run.slice(cut));
    run = [];
  }

  for (const row of rows) {
    if (plain(row)) run.push(row);
    else {
      endRun();
      all.push({ row });
    }
  }
  endRun();

  const boxes = all.slice(0, MOST_BOXES);
  const drawn = new Set(boxes.map(({ row }) => row.node.id));
  const links = boxes.flatMap(({ row: { node } }, index): Link[] => {
    const before = boxes[index - 1];
    const source = before?.count ? before.row.node.id : node.parent?.id;
    if (source === undefined || !drawn.has(source)) return [];
    const kind = isHead(node) && node.branch.origin !== 'root' ? node.branch.origin : 'next';
    return [{ id: `${source} ${node.id}`, source, target: node.id, kind }];
  });
  return { boxes, links, leftOut: all.length - boxes.length };
}
