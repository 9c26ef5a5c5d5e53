import './loom.css';
import { Cpu, GitBranch, Upload, WandSparkles } from 'lucide-react';
import { useEffect, useState } from 'react';
import type { FoundPage } from '../../../model/loom/threads.ts';
import { api } from '../../app/api.ts';
import { runCommand } from '../../app/commands.ts';
import { useNavigation, useViewActive } from '../../app/navigation.ts';
import { useStream } from '../../app/use-query.ts';
import { Button } from '../../ui/controls/button.tsx';
import { EmptyState, ErrorNotice, Pending } from '../../ui/feedback/notice.tsx';
import { Split } from '../../ui/split.tsx';
import { Compare } from './compare.tsx';
import { FilterBar } from './filter-bar.tsx';
import { isFiltered, openThread, useLoom } from './store.ts';
import { ThreadList } from './thread-list.tsx';
import { TranscriptPane } from './transcript/transcript.tsx';
import { TreePane } from './tree/pane.tsx';

const PAGE = 100;
const MOST_LISTED = 10_000;
const NARROWEST_TRANSCRIPT = 330;
const SHORTEST_LIST = 160;

/** The list for the filter, live. The one before stays on show until the next has come. */
function useFound() {
  const filter = useLoom((state) => state.filter);
  const replayTime = useNavigation((place) => place.replayTime);
  const active = useViewActive();
  const [limit, setLimit] = useState(PAGE);
  const until = replayTime === undefined ? filter.until : Math.min(replayTime, filter.until ?? replayTime);
  // The page stays beside an error too, and with it the filter that may have to be changed.
  const { data: page, error } = useStream<FoundPage>(
    active && ((options) => api.loom.watchFound({ ...filter, until, limit }, options)),
    [filter, limit, until, active],
    { keep: true },
  );
  return { page, error, showMore: () => setLimit(Math.min(2 * limit, MOST_LISTED)) };
}

export default function LoomView() {
  const { page, error, showMore } = useFound();
  const threadId = useLoom((state) => state.threadId);
  const filtered = useLoom(({ filter }) => isFiltered(filter));
  const comparing = useLoom((state) => state.comparing);
  const listOpen = useLoom((state) => state.listOpen);
  const wide = useLoom(({ mode }) => mode !== 'outline');
  const newest = page?.rows[0]?.thread.id;
  useEffect(() => {
    if (newest && !threadId) openThread(newest);
  }, [newest, threadId]);

  if (comparing) return <Compare pair={comparing} />;
  if (!page)
    return (
      <div className="fill">
        <Pending banner error={error} />
      </div>
    );
  if (!threadId && !newest && !filtered) return <Welcome />;

  const navigator = listOpen ? (
    <Split
      id="loom tree"
      side="bottom"
      size={Math.round(window.innerHeight * 0.5)}
      leave={SHORTEST_LIST}
      pane={<TreePane />}
    >
      <ThreadList page={page} onMore={showMore} />
    </Split>
  ) : (
    <TreePane />
  );
  return (
    <div className="fill">
      <FilterBar />
      <ErrorNotice banner error={error} />
      <Split
        key={String(wide)}
        id={wide ? 'loom graph' : 'loom outline'}
        side="left"
        size={Math.round(window.innerWidth * (wide ? 0.38 : 0.26))}
        leave={NARROWEST_TRANSCRIPT}
        pane={navigator}
      >
        <TranscriptPane />
      </Split>
    </div>
  );
}

function Welcome() {
  const actions = (
    <>
      <Button variant="primary" icon={WandSparkles} onClick={() => runCommand('loom.cast')}>
        Try a prompt
      </Button>
      <Button icon={Cpu} onClick={() => runCommand('loom.models')}>
        Set up models
      </Button>
      <Button icon={Upload} onClick={() => runCommand('loom.import')}>
        Import
      </Button>
    </>
  );
  return (
    <div className="fill">
      <EmptyState icon={GitBranch} title="No threads yet" actions={actions}>
        Every call that an agent makes to a model appears here, to read, fork and compare. The demo on Home
        makes one with a scripted model, and needs no key.
      </EmptyState>
    </div>
  );
}
