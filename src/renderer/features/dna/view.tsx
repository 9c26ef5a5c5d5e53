import './dna.css';
import { FlaskConical, Save } from 'lucide-react';
import { useEffect, useState } from 'react';
import type { MergePlan } from '../../../model/dna/plan.ts';
import type { MergeDraft, MergePreview } from '../../../model/dna/views.ts';
import { api } from '../../app/api.ts';
import { CommandButton } from '../../app/command-button.tsx';
import { runCommand } from '../../app/commands.ts';
import { useStream } from '../../app/use-query.ts';
import { Button } from '../../ui/controls/button.tsx';
import { ErrorNotice, Loading, Notice } from '../../ui/feedback/notice.tsx';
import { attempt } from '../../ui/feedback/toast.tsx';
import { Input } from '../../ui/forms/form.tsx';
import { Split } from '../../ui/split.tsx';
import { DnaDialogs } from './dialogs/dialogs.tsx';
import { useDrop } from './genes/drag.ts';
import { GenePane } from './genes/gene-pane.tsx';
import { findGene, strandOfGene } from './genes/genes.ts';
import { Parents } from './parents.tsx';
import { ResultColumn } from './result.tsx';
import { ResultGraph } from './result-graph.tsx';
import { mergeAgent, mergeFiles } from './sources.ts';
import { Start } from './start.tsx';
import { change, followDrafts, keepAgain, reopenDraft, useEditor } from './store.ts';
import { ToDo } from './to-do.tsx';

export default function DnaView() {
  const plan = useEditor((editor) => editor.plan);
  const [restored, setRestored] = useState(false);
  useEffect(() => void attempt(reopenDraft).then(() => setRestored(true)), []);
  const drafts = useStream<MergeDraft[]>((options) => api.dna.watchDrafts(undefined, options), []);
  useEffect(() => drafts.data && followDrafts(drafts.data), [drafts.data]);
  const drop = useDrop({
    agent: (agent) => void attempt(() => mergeAgent(agent)),
    files: (_, files) => void attempt(() => mergeFiles(files)),
  });
  return (
    <div className="dna fill" {...drop}>
      {plan ? (
        <Merge plan={plan} />
      ) : (
        restored && <Start drafts={drafts.data ?? []} draftsError={drafts.error} />
      )}
      <DnaDialogs />
    </div>
  );
}

function Merge({ plan }: { plan: MergePlan }) {
  const { preview, previewed, previewError, kept, draftError, elsewhere, past, future } = useEditor();
  const note = elsewhere === 'changed' ? ', with a change from another window' : '';
  const progress = kept === plan && previewed === plan ? `Draft kept${note}` : 'Working…';
  return (
    <>
      <header className="toolbar">
        <Input
          className="dna-name"
          aria-label="Name of the merge"
          value={plan.name}
          onChange={(value) => change({ type: 'name', value })}
        />
        <CommandButton id="dna.undo" disabled={past.length === 0} />
        <CommandButton id="dna.redo" disabled={future.length === 0} />
        <span className="small muted grow truncate">
          {draftError || elsewhere === 'removed' ? 'Draft not kept' : progress}
        </span>
        <Button icon={FlaskConical} disabled={!preview} onClick={() => runCommand('dna.trial')}>
          Trial run
        </Button>
        <Button variant="primary" icon={Save} disabled={!preview} onClick={() => runCommand('dna.save')}>
          Save…
        </Button>
        <CommandButton id="dna.close" />
      </header>
      <ErrorNotice banner error={previewError ?? draftError} />
      {elsewhere === 'diverged' && (
        <Notice
          banner
          tone="warning"
          actions={
            <Button small onClick={() => useEditor.setState({ elsewhere: undefined })}>
              Dismiss
            </Button>
          }
        >
          Another window changed this draft at the same time. Your version is now a separate draft, and both
          are kept.
        </Notice>
      )}
      {elsewhere === 'removed' && (
        <Notice
          banner
          tone="warning"
          actions={
            <Button small onClick={keepAgain}>
              Keep it as a draft
            </Button>
          }
        >
          Another window has saved or discarded this draft.
        </Notice>
      )}
      {preview ? <Board preview={preview} /> : !previewError && <Loading />}
    </>
  );
}

/** A pane's first size is a share of the window, or of the smallest that the columns were made for. */
const across = (share: number) => Math.round(share * Math.max(1400, window.innerWidth));
const down = (share: number) => Math.round(share * Math.max(720, window.innerHeight));

function Board({ preview }: { preview: MergePreview }) {
  const picked = useEditor((editor) => editor.picked) ?? '';
  const gene = findGene(preview, picked);
  const strand = strandOfGene(preview, picked);
  const toDo = <ToDo preview={preview} />;
  // The to-do list moves in beside an open gene: above it, it would leave the graph no room.
  const pane = gene && strand && (
    <Split id="to-do beside the gene" side="right" size={across(0.2)} leave={520} pane={toDo}>
      <GenePane key={picked} gene={gene} strand={strand} preview={preview} />
    </Split>
  );
  return (
    <Split id="gene" side="bottom" size={down(0.4)} pane={pane} open={Boolean(pane)}>
      <Split id="parents" side="left" size={across(0.18)} leave={480} pane={<Parents preview={preview} />}>
        <Split
          id="result"
          side="left"
          size={across(0.2)}
          leave={260}
          pane={<ResultColumn preview={preview} />}
        >
          <Split id="to-do" side="bottom" size={down(0.26)} pane={toDo} open={!pane}>
            <ResultGraph preview={preview} />
          </Split>
        </Split>
      </Split>
    </Split>
  );
}
