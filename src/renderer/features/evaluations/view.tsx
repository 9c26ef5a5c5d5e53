import './evaluations.css';
import { ClipboardCheck, Play, Plus } from 'lucide-react';
import { useEffect } from 'react';
import { formatCount } from '../../../base/format.ts';
import type { ListedEvaluation } from '../../../model/evaluation/views.ts';
import { runCommand } from '../../app/commands.ts';
import { useWhole } from '../../app/layout.ts';
import { useNavigation, useViewActive } from '../../app/navigation.ts';
import { Button, IconButton } from '../../ui/controls/button.tsx';
import { Segmented } from '../../ui/controls/segmented.tsx';
import { EmptyState, ErrorNotice, Pending } from '../../ui/feedback/notice.tsx';
import { Select } from '../../ui/forms/form.tsx';
import { useMediaQuery } from '../../ui/use-media-query.ts';
import { Cases } from './editing/cases.tsx';
import { Scorers } from './editing/scorers.tsx';
import { Results } from './results/results.tsx';
import { showEvaluation, useEvaluationList, useEvaluations } from './store.ts';

export default function EvaluationsView() {
  const { data: listed, error, loading, reload } = useEvaluationList();
  const { name, tab } = useEvaluations();
  const named = listed?.find((each) => each.name === name);
  // One that was just made is in the list that is on its way.
  const shown = named ?? (loading && name !== undefined ? undefined : listed?.[0]);
  useEffect(() => {
    if (shown && shown !== named) useEvaluations.setState({ name: shown.name, chosen: {} });
  }, [shown, named]);

  // With both the sidebar and a result open, a small window would leave the table only a few rows.
  const hasResult = useNavigation(({ selection }) => selection?.kind === 'result');
  const isTight = useMediaQuery('(width < 1500px)');
  // In a short window, the charts and the drawer would leave it none.
  const isShort = useMediaQuery('(height < 850px)');
  useWhole(useViewActive() && (hasResult && isTight ? 'frame' : isShort && 'height'));

  if (listed?.length === 0) return <Welcome />;
  if (!listed || !shown) return <Pending banner error={error} />;
  const { outline } = shown;
  return (
    <div className="eval fill">
      <Toolbar listed={listed} shown={shown} />
      <ErrorNotice banner error={shown.error} />
      {tab === 'results' && <Results key={shown.name} evaluation={shown} />}
      {tab === 'cases' && outline && <Cases key={shown.name} name={shown.name} outline={outline} />}
      {tab === 'scorers' && outline && (
        <Scorers key={shown.name} evaluation={shown} outline={outline} reload={reload} />
      )}
    </div>
  );
}

function Toolbar({ listed, shown }: { listed: ListedEvaluation[]; shown: ListedEvaluation }) {
  const tab = useEvaluations((state) => state.tab);
  const { outline } = shown;
  const counted = (label: string, count?: number) =>
    count === undefined ? label : `${label} ${formatCount(count)}`;
  return (
    <header className="toolbar">
      <Select
        className="eval-name"
        aria-label="Evaluation"
        value={shown.name}
        options={listed.map(({ name }) => name)}
        onChange={(next) => showEvaluation(next, tab)}
      />
      <IconButton icon={Plus} label="New evaluation" onClick={() => runCommand('evaluations.new')} />
      <Segmented
        label="Part of the evaluation"
        value={tab}
        onChange={(next) => useEvaluations.setState({ tab: next })}
        options={[
          { value: 'results', label: 'Results' },
          { value: 'cases', label: counted('Cases', outline?.cases) },
          { value: 'scorers', label: counted('Scorers', outline?.settings.scorers.length) },
        ]}
      />
      <span className="grow truncate small muted" title={outline?.settings.description}>
        {outline?.settings.description}
      </span>
      <Button
        variant="primary"
        icon={Play}
        disabled={!outline?.cases}
        onClick={() => runCommand('evaluations.run')}
      >
        Run…
      </Button>
    </header>
  );
}

function Welcome() {
  const actions = (
    <>
      <Button variant="primary" icon={Plus} onClick={() => runCommand('evaluations.new')}>
        New evaluation
      </Button>
      <Button icon={Play} onClick={() => runCommand('agents.demo')}>
        Run the demo
      </Button>
    </>
  );
  return (
    <div className="fill">
      <EmptyState icon={ClipboardCheck} title="Did that change make it better?" actions={actions}>
        An evaluation gives an agent a list of cases, and scores its answers. Run it before and after a
        change, to see which cases were fixed and which broke. The demo comes with one.
      </EmptyState>
    </div>
  );
}
