import './dna.css';
import './llm/llm.css';
import './llm/panes.css';
import { ClipboardCheck, FlaskConical, Save, Sprout } from 'lucide-react';
import { useEffect, useState } from 'react';
import type { MergePlan } from '../../../model/dna/plan.ts';
import type { MergeDraft } from '../../../model/dna/views.ts';
import { api } from '../../app/api.ts';
import { CommandButton } from '../../app/command-button.tsx';
import { runCommand } from '../../app/commands.ts';
import { useWhole } from '../../app/layout.ts';
import { useViewActive } from '../../app/navigation.ts';
import { useStream } from '../../app/use-query.ts';
import { Button } from '../../ui/controls/button.tsx';
import { ErrorNotice, Loading, Notice } from '../../ui/feedback/notice.tsx';
import { attempt } from '../../ui/feedback/toast.tsx';
import { Input } from '../../ui/forms/form.tsx';
import { useMediaQuery } from '../../ui/use-media-query.ts';
import { Board } from './board.tsx';
import { DnaDialogs } from './dialogs/dialogs.tsx';
import { useDrop } from './genes/drag.ts';
import { mergeAgent, mergeFiles } from './sources.ts';
import { Start } from './start.tsx';
import { change, followDrafts, keepAgain, reopenDraft, useEditor } from './store.ts';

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
  const isTight = useMediaQuery('(width < 1700px)');
  useWhole(useViewActive() && isTight && 'frame');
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
        <Button icon={ClipboardCheck} disabled={!preview} onClick={() => runCommand('dna.evaluate')}>
          Evaluate
        </Button>
        <Button icon={Sprout} disabled={!preview} onClick={() => runCommand('dna.evolve')}>
          Evolve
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
