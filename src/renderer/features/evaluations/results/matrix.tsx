import {
  ArrowLeftRight,
  Ellipsis,
  Eye,
  RefreshCw,
  SearchX,
  StepForward,
  ThumbsDown,
  ThumbsUp,
  Trash2,
} from 'lucide-react';
import { type KeyboardEvent, useEffect, useRef } from 'react';
import { formatDate, plural } from '../../../../base/format.ts';
import type { CaseChange } from '../../../../model/evaluation/comparison.ts';
import type { MatrixCell, MatrixPage, MatrixRow } from '../../../../model/evaluation/matrix.ts';
import { type EvaluationRun, runStatusWords } from '../../../../model/evaluation/runs.ts';
import { formatScore } from '../../../../model/evaluation/wording.ts';
import { setRegion } from '../../../app/layout.ts';
import { select, useNavigation } from '../../../app/navigation.ts';
import { AgentName } from '../../../ui/agent-name.tsx';
import { Badge, type Tone } from '../../../ui/controls/badge.tsx';
import { Button, IconButton } from '../../../ui/controls/button.tsx';
import { Menu } from '../../../ui/controls/menu.tsx';
import { EmptyState } from '../../../ui/feedback/notice.tsx';
import { isResumable, resume, scoreAgain } from '../run-actions.ts';
import { openEvaluationDialog, useEvaluations } from '../store.ts';
import { useVirtualRows, VirtualRows } from '../virtual-rows.tsx';
import { OutcomeIcon, outcomes } from './outcome.tsx';

const ROW_HEIGHT = 44;
const HEAD_HEIGHT = 48;
const CASE_WIDTH = 230;
const COLUMN_WIDTH = 200;
const HASH_LENGTH = 7;

const changes: Partial<Record<CaseChange, { tone: Tone; children: string }>> = {
  fixed: { tone: 'success', children: 'Fixed' },
  broken: { tone: 'danger', children: 'Broken' },
  improved: { tone: 'success', children: 'Improved' },
  worsened: { tone: 'danger', children: 'Worsened' },
};

const moves: Record<string, [down: number, right: number]> = {
  ArrowDown: [1, 0],
  ArrowUp: [-1, 0],
  ArrowRight: [0, 1],
  ArrowLeft: [0, -1],
};

interface MatrixProps {
  columns: EvaluationRun[];
  page: MatrixPage;
  onScrolledTo(first: number): void;
  onClear(): void;
}

function open({ caseId }: MatrixRow, { id }: EvaluationRun, { repeat }: MatrixCell): void {
  select({ kind: 'result', run: id, caseId, repeat });
  setRegion('details', true);
}

/** Cases by runs. A cell opens its result, and the arrow keys move from one to the next. */
export function Matrix({ columns, page, onScrolledTo, onClear }: MatrixProps) {
  const rows = useVirtualRows(page.total, ROW_HEIGHT, HEAD_HEIGHT, onScrolledTo);
  const picked = useNavigation(({ selection }) => (selection?.kind === 'result' ? selection : undefined));
  const movedByKey = useRef(false);
  useEffect(() => {
    if (movedByKey.current) rows.scroller.current?.querySelector<HTMLElement>('[aria-current=true]')?.focus();
    movedByKey.current = false;
  }, [picked, rows.scroller]);

  function move(event: KeyboardEvent, from: MatrixRow, column: number): void {
    const [down, right] = moves[event.key] ?? [];
    if (down === undefined || right === undefined || event.altKey) return;
    event.preventDefault();
    const [row, run] = [page.rows[page.rows.indexOf(from) + down], columns[column + right]];
    const cell = row?.cells[column + right];
    if (!row || !run || !cell) return;
    movedByKey.current = true;
    open(row, run, cell);
  }

  return (
    <div className="scroll eval-table eval-matrix" ref={rows.scroller}>
      <table
        aria-label="Results"
        aria-rowcount={page.total + 1}
        style={{ minWidth: CASE_WIDTH + columns.length * COLUMN_WIDTH }}
      >
        <thead>
          <tr style={{ height: HEAD_HEIGHT }}>
            <th style={{ width: `${Math.min(45, 130 / (columns.length + 1.3))}%` }}>Case</th>
            {columns.map((run, at) => (
              <RunHeader key={run.id} run={run} place={at} columns={columns} />
            ))}
          </tr>
        </thead>
        <VirtualRows rows={rows} page={page}>
          {(row, rowIndex) => (
            <tr key={row.caseId} aria-rowindex={rowIndex} style={{ height: ROW_HEIGHT }}>
              <CaseHeader row={row} />
              {columns.map((run, at) => {
                const cell = row.cells[at];
                return (
                  <td key={run.id}>
                    {cell ? (
                      <button
                        type="button"
                        className="eval-cell"
                        data-outcome={cell.outcome}
                        data-tone={outcomes[cell.outcome].tone}
                        aria-current={picked?.run === run.id && picked.caseId === row.caseId}
                        onClick={() => open(row, run, cell)}
                        onKeyDown={(event) => move(event, row, at)}
                      >
                        <CellContent cell={cell} />
                      </button>
                    ) : (
                      <span className="eval-cell small muted">
                        {run.status === 'running' ? 'Waiting' : 'Not run'}
                      </span>
                    )}
                  </td>
                );
              })}
            </tr>
          )}
        </VirtualRows>
      </table>
      {page.total === 0 && (
        <EmptyState icon={SearchX} title="No case matches" actions={<Button onClick={onClear}>Clear</Button>}>
          The filter hides {plural(page.counts.all, 'case')}.
        </EmptyState>
      )}
    </div>
  );
}

function CaseHeader({ row: { number, input, turns, target, change } }: { row: MatrixRow }) {
  const badge = change && changes[change];
  return (
    <th scope="row">
      <div className="eval-cell">
        <span className="eval-number">{number}</span>
        <span className="eval-lines">
          <span title={input}>{input}</span>
          <span className="small muted">
            {[turns > 1 && plural(turns, 'turn'), target && `Expected: ${target}`]
              .filter(Boolean)
              .join(' · ')}
          </span>
        </span>
        {badge && <Badge {...badge} />}
      </div>
    </th>
  );
}

function CellContent({ cell }: { cell: MatrixCell }) {
  const { outcome, line, reason, passes, tries, score, mark, edited } = cell;
  const Thumb = mark ? ThumbsUp : ThumbsDown;
  const isPartial = score > 0 && score < 1;
  return (
    <>
      <OutcomeIcon outcome={outcome} />
      <span className="eval-lines">
        <span>{line || <i className="muted">Empty</i>}</span>
        <span className="small muted">{edited ? 'The case was different then' : reason}</span>
      </span>
      {mark !== undefined && (
        <Thumb
          className="muted"
          role="img"
          aria-hidden={false}
          aria-label={mark ? 'Marked right' : 'Marked wrong'}
        />
      )}
      <span className="small muted numeric">
        {tries > 1 ? `${passes}/${tries}` : isPartial && formatScore(score)}
      </span>
    </>
  );
}

function RunHeader({ run, place, columns }: { run: EvaluationRun; place: number; columns: EvaluationRun[] }) {
  const { id, variant, status, summary, startedAt } = run;
  const first = columns[0]?.id;
  const isRunning = status === 'running';
  const choose = (chosen: { run?: number; baseline?: number }) => () => useEvaluations.setState({ chosen });
  const items = [
    place > 0 && { label: 'Look at this run', icon: Eye, run: choose({ run: id, baseline: first }) },
    place > 1 && {
      label: 'Make it the baseline',
      icon: ArrowLeftRight,
      run: choose({ run: first, baseline: id }),
    },
    isResumable(run) &&
      variant.folder !== undefined && { label: 'Resume', icon: StepForward, run: () => resume(run) },
    { label: 'Score again', icon: RefreshCw, disabled: isRunning, run: () => scoreAgain(run) },
    {
      label: 'Delete…',
      icon: Trash2,
      danger: true,
      disabled: isRunning,
      run: () => openEvaluationDialog({ type: 'remove', run }),
    },
  ];
  return (
    <th>
      <div className="row">
        <span className="eval-lines">
          <span className="row">
            <AgentName name={variant.name} />
            <b className="numeric">
              {status === 'done' ? formatScore(summary.score) : runStatusWords[status]}
            </b>
          </span>
          <span className="small muted" title={`${formatDate(startedAt)}. Its DNA was ${variant.hash}.`}>
            Run {id}
            {place === 1 && ', baseline'} · <span className="mono">{variant.hash.slice(0, HASH_LENGTH)}</span>
          </span>
        </span>
        <Menu items={items}>
          <IconButton small icon={Ellipsis} label={`Actions of run ${id}`} />
        </Menu>
      </div>
    </th>
  );
}
