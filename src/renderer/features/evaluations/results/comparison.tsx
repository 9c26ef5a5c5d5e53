import { Scale } from 'lucide-react';
import { formatCount } from '../../../../base/format.ts';
import type { ComparisonVerdict } from '../../../../model/evaluation/comparison.ts';
import { MatrixFilter, type MatrixPage } from '../../../../model/evaluation/matrix.ts';
import { type EvaluationRun, runStatusWords } from '../../../../model/evaluation/runs.ts';
import { describeAgreement, formatScore } from '../../../../model/evaluation/wording.ts';
import type { Tone } from '../../../ui/controls/badge.tsx';
import { Segmented } from '../../../ui/controls/segmented.tsx';
import { toneIcons } from '../../../ui/feedback/notice.tsx';
import { SearchInput, Select } from '../../../ui/forms/form.tsx';
import { runTitle } from '../run-actions.ts';
import { useEvaluations } from '../store.ts';

const tones: Partial<Record<ComparisonVerdict, Tone>> = { better: 'success', worse: 'danger' };

interface ComparisonBarProps {
  runs: EvaluationRun[];
  columns: EvaluationRun[];
  page: MatrixPage;
}

/** Which two runs are compared, and what that shows, in words. */
export function ComparisonBar({ runs, columns: [run, baseline], page }: ComparisonBarProps) {
  const { comparison } = page;
  const notes = run?.notes ?? [];
  if (!run || !baseline || !comparison) {
    const next =
      run?.status === 'done' &&
      'Change the agent and run this again, to see which cases that fixes or breaks.';
    return (
      (notes.length > 0 || next) && (
        <p className="eval-notes small muted">{[...notes, next || ''].join(' ')}</p>
      )
    );
  }
  // A verdict that is read again after each case would sooner or later call chance a difference.
  const waiting = [run, baseline].find(({ status }) => status === 'running');
  const tone = (!waiting && tones[comparison.verdict]) || 'neutral';
  const Icon = toneIcons[tone];
  const [lead, figures, ...reasons] = comparison.text.split(/(?<=\.) (?=[A-Z])/);
  const picker = (
    label: string,
    value: EvaluationRun,
    choose: (id: number) => void,
    except?: EvaluationRun,
  ) => (
    <Select
      aria-label={label}
      value={String(value.id)}
      options={runs
        .filter((each) => each !== except)
        .map((each) => ({ value: String(each.id), label: describe(each) }))}
      onChange={(id) => choose(Number(id))}
    />
  );
  const choose = (chosen: { run: number; baseline: number }) => useEvaluations.setState({ chosen });
  return (
    <section className="eval-comparison" aria-label="Comparison" data-tone={tone}>
      <Icon />
      <div className="eval-verdict" role="status">
        {waiting ? (
          <p>The verdict comes once run {waiting.id} has ended.</p>
        ) : (
          <p>
            <b>{lead}</b> {figures}
          </p>
        )}
        <p className="small muted">
          {[...(waiting ? [] : [...reasons, ...comparison.notes]), ...notes].join(' ')}
        </p>
      </div>
      <div className="eval-pickers small">
        <span className="muted">Compare</span>
        {picker('Run', run, (id) => choose({ run: id, baseline: id === baseline.id ? run.id : baseline.id }))}
        <span className="muted">with</span>
        {picker('Baseline', baseline, (id) => choose({ run: run.id, baseline: id }), run)}
      </div>
    </section>
  );
}

function describe(run: EvaluationRun): string {
  return `${runTitle(run)} · ${run.status === 'done' ? formatScore(run.summary.score) : runStatusWords[run.status]}`;
}

const filterWords: Record<MatrixFilter, string> = {
  all: 'All',
  failing: 'Not passed',
  errors: 'Errors',
  flaky: 'Flaky',
  fixed: 'Fixed',
  broken: 'Broken',
  improved: 'Improved',
  worsened: 'Worsened',
  unchanged: 'Unchanged',
  disputed: 'Judge disagrees',
};

interface FilterBarProps {
  page: MatrixPage;
  filter: MatrixFilter;
  search: string;
  onFilter(filter: MatrixFilter): void;
  onSearch(search: string): void;
}

/** Offers only the filters that would keep a case. */
export function FilterBar({
  page: { counts, agreement },
  filter,
  search,
  onFilter,
  onSearch,
}: FilterBarProps) {
  const options = MatrixFilter.options
    .filter((each) => each === filter || counts[each] > 0)
    .map((value) => ({ value, label: `${filterWords[value]} ${formatCount(counts[value])}` }));
  return (
    <div className="toolbar eval-filters">
      <Segmented label="Cases to show" value={filter} options={options} onChange={onFilter} />
      <SearchInput label="Search cases and answers" value={search} onChange={onSearch} />
      {agreement.marked > 0 && (
        <p className="row small">
          <Scale />
          {describeAgreement(agreement)}
        </p>
      )}
    </div>
  );
}
