import { ClipboardCheck, ListPlus, Play } from 'lucide-react';
import { useEffect, useState } from 'react';
import { plural } from '../../../../base/format.ts';
import { chooseColumns, type MatrixFilter, type MatrixPage } from '../../../../model/evaluation/matrix.ts';
import type { ListedEvaluation, LiveRun } from '../../../../model/evaluation/views.ts';
import { api } from '../../../app/api.ts';
import { runCommand } from '../../../app/commands.ts';
import { useViewActive } from '../../../app/navigation.ts';
import { useStream } from '../../../app/use-query.ts';
import { Button } from '../../../ui/controls/button.tsx';
import { EmptyState, ErrorNotice, Loading } from '../../../ui/feedback/notice.tsx';
import { useEvaluations } from '../store.ts';
import { useRowRange } from '../virtual-rows.tsx';
import { ScoreAgainstCost, ScoreOverTime } from './charts.tsx';
import { ComparisonBar, FilterBar } from './comparison.tsx';
import { Matrix } from './matrix.tsx';
import { RunBanner } from './run-banner.tsx';
import { ScoreCard } from './score-card.tsx';

export function Results({ evaluation }: { evaluation: ListedEvaluation }) {
  const { name, outline } = evaluation;
  const active = useViewActive();
  const feed = useStream<LiveRun[]>(
    active && ((options) => api.evaluations.runs.watch({ name }, options)),
    [name, active],
    { keep: true },
  );
  const runs = feed.data;
  const columns = chooseColumns(
    runs ?? [],
    useEvaluations(({ chosen }) => chosen),
  );
  const [run] = columns;
  useEffect(() => {
    useEvaluations.setState({ shown: run });
    return () => void useEvaluations.setState({ shown: undefined });
  }, [run]);

  if (feed.error) return <ErrorNotice banner error={feed.error} />;
  if (!runs) return <Loading />;
  if (!run) return outline && <NotRun agent={outline.settings.agent} cases={outline.cases} />;
  return (
    <>
      <RunBanner run={run} running={runs.filter(({ status }) => status === 'running')} outline={outline} />
      <Overview runs={runs} run={run} columns={columns} />
    </>
  );
}

function Overview({ runs, run, columns }: { runs: LiveRun[]; run: LiveRun; columns: LiveRun[] }) {
  const active = useViewActive();
  const [filter, setFilter] = useState<MatrixFilter>('all');
  const [search, setSearch] = useState('');
  const { range, onScrolledTo } = useRowRange();
  const request = { runs: columns.map(({ id }) => id), filter, search, ...range };
  const feed = useStream<MatrixPage>(
    active && ((options) => api.evaluations.results.watchMatrix(request, options)),
    [JSON.stringify(request), active],
    { keep: true },
  );
  const page = feed.data;
  // While the next page loads, the one on show keeps the columns of its own runs.
  const paged = page?.runs.flatMap((id) => runs.find((each) => each.id === id) ?? []) ?? [];
  const isWhole = page && paged.length === page.runs.length;
  return (
    <>
      <div className="eval-cards">
        <ScoreCard run={run} />
        <ScoreOverTime runs={runs} shown={run} />
        <ScoreAgainstCost runs={runs} shown={run} />
      </div>
      <ErrorNotice banner error={feed.error} />
      {isWhole ? (
        <>
          <ComparisonBar runs={runs} columns={paged} page={page} />
          <FilterBar {...{ page, filter, search }} onFilter={setFilter} onSearch={setSearch} />
          <Matrix
            columns={paged}
            page={page}
            onScrolledTo={onScrolledTo}
            onClear={() => {
              setFilter('all');
              setSearch('');
            }}
          />
        </>
      ) : (
        !feed.error && <Loading />
      )}
    </>
  );
}

function NotRun({ agent, cases }: { agent: string; cases: number }) {
  if (cases === 0) {
    const add = (
      <Button variant="primary" icon={ListPlus} onClick={() => useEvaluations.setState({ tab: 'cases' })}>
        Add cases
      </Button>
    );
    return (
      <EmptyState icon={ClipboardCheck} title="No cases yet" actions={add}>
        A case is something to ask {agent}, with the answer that you expect.
      </EmptyState>
    );
  }
  const run = (
    <Button variant="primary" icon={Play} onClick={() => runCommand('evaluations.run')}>
      Run {plural(cases, 'case')}…
    </Button>
  );
  return (
    <EmptyState icon={ClipboardCheck} title="Not run yet" actions={run}>
      A copy of {agent} gets each case, apart from your running agents. The first run is what later ones are
      compared with.
    </EmptyState>
  );
}
