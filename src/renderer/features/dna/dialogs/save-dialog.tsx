import { CircleCheck, Download, FolderPlus, Play, Save } from 'lucide-react';
import { useState } from 'react';
import { formatBytes, plural } from '../../../../base/format.ts';
import type { MergePlan } from '../../../../model/dna/plan.ts';
import type { MergePreview } from '../../../../model/dna/views.ts';
import { api } from '../../../app/api.ts';
import { select } from '../../../app/navigation.ts';
import { services } from '../../../app/services.ts';
import { useQuery } from '../../../app/use-query.ts';
import { Code } from '../../../ui/code.tsx';
import { Button } from '../../../ui/controls/button.tsx';
import { Segmented } from '../../../ui/controls/segmented.tsx';
import { Dialog } from '../../../ui/dialog.tsx';
import { EmptyState, ErrorNotice, Loading, Notice } from '../../../ui/feedback/notice.tsx';
import { toast } from '../../../ui/feedback/toast.tsx';
import { Field, Input } from '../../../ui/forms/form.tsx';
import { useAction } from '../../../ui/forms/use-action.ts';
import { Facts } from '../../../ui/section.tsx';
import { saveFile } from '../../../ui/transfer.ts';
import { openFindings } from '../genes/genes.ts';
import { change, closeDnaDialog, closePlan, deleteDraft, useEditor } from '../store.ts';
import { SourceDiff, useInPlace } from './in-place.tsx';

/** Shows all that would be written, before it is. */
export function SaveDialog({ plan, preview }: { plan: MergePlan; preview: MergePreview }) {
  const [saved, setSaved] = useState<{ agent: string; folder: string }>();
  const previewError = useEditor((editor) => editor.previewError);
  const errors = openFindings(preview).filter(({ severity }) => severity === 'error');
  const inherited = (given: boolean) =>
    preview.inheritance.filter((each) => each.given === given).map(({ what }) => what);
  const [given, lacking] = [inherited(true), inherited(false)];

  // A refusal is about the plan that was tried, and goes when the name is changed.
  const [tried, setTried] = useState<MergePlan>();
  const save = useAction(async () => {
    const { draft } = useEditor.getState();
    setTried(plan);
    setSaved(await api.dna.saveFolder({ plan }));
    await deleteDraft(draft);
  });
  const download = useAction(async () => {
    setTried(plan);
    const { fileName, text } = await api.dna.exportDna({ plan });
    saveFile(fileName, text);
    toast(`Exported ${fileName}.`);
  });
  const own = editedAgent(preview);
  const [way, setWay] = useState<'new' | 'in place'>('new');
  const isInPlace = way === 'in place';
  const inPlace = useInPlace(isInPlace ? plan : undefined, async ({ agent, root }) => {
    setSaved({ agent, folder: root });
    await deleteDraft(useEditor.getState().draft);
  });
  if (saved) return <Saved {...saved} />;

  const ways = own !== undefined && (
    <div>
      <Segmented
        label="Where to save"
        value={way}
        options={[
          { value: 'new', label: 'As a new agent' },
          { value: 'in place', label: `In ${own} itself` },
        ]}
        onChange={setWay}
      />
    </div>
  );
  const failing = errors.length > 0 && (
    <Notice tone="warning">
      {plural(errors.length, 'error')} on the to-do list will make it fail:{' '}
      {errors.map(({ title }) => title).join('; ')}.
    </Notice>
  );
  if (isInPlace) {
    const { edit, canSave, error } = inPlace;
    const write = (
      <Button
        variant="primary"
        icon={Save}
        busy={inPlace.save.busy}
        disabled={!canSave}
        onClick={inPlace.save.run}
      >
        Save in place
      </Button>
    );
    return (
      <Dialog title="Save" size="large" error={error} footer={write} onClose={closeDnaDialog}>
        {ways}
        {failing}
        {edit ? <SourceDiff edit={edit} /> : !error && <Loading />}
      </Dialog>
    );
  }

  const refusal = tried === plan ? (save.error ?? download.error) : undefined;
  const named = plan.name.trim() !== '';
  const footer = (
    <>
      <Button icon={Download} busy={download.busy} disabled={!named} onClick={download.run}>
        Save as DNA
      </Button>
      <Button type="submit" variant="primary" icon={FolderPlus} busy={save.busy} disabled={!named}>
        Save as an agent
      </Button>
    </>
  );
  return (
    <Dialog title="Save" size="large" footer={footer} onSubmit={save.run} onClose={closeDnaDialog}>
      {ways}
      <Field
        label="Name"
        hint={`A new folder${named ? `, ${preview.folder}` : ''}. The parents stay as they are.`}
      >
        <Input value={plan.name} onChange={(value) => change({ type: 'name', value })} />
      </Field>
      <ErrorNotice error={refusal ?? previewError} />
      {failing}
      {lacking.length > 0 && (
        <Notice tone="warning">
          The new agent will not have {lacking.join(', nor ')}. The to-do list can pass each on.
        </Notice>
      )}
      <Files plan={plan} files={preview.files} />
      <Facts
        facts={{
          Imports: preview.imports.join(', ') || 'None',
          Requirements: preview.requirements.join(', ') || 'None',
          ...(given.length > 0 && {
            'Passed on': `A saved agent gets ${given.join(', and ')}. DNA never does.`,
          }),
          'Left out':
            preview.leftOut.length === 0
              ? 'Nothing'
              : preview.leftOut.map(({ strand, path, reason }) => (
                  <p key={`${strand}/${path} ${reason}`}>
                    <code>
                      {strand}/{path}
                    </code>{' '}
                    <span className="muted">{reason}</span>
                  </p>
                )),
        }}
      />
    </Dialog>
  );
}

/** The workspace's agent that the result is an edit of: all that runs in the result comes from it. */
function editedAgent({ sources, strands }: MergePreview): string | undefined {
  const [only, ...others] = sources.filter(({ id }) =>
    strands.some(({ runs, source }) => runs && source === id),
  );
  return only?.kind === 'agent' && others.length === 0 ? only.name : undefined;
}

function Files({ plan, files }: { plan: MergePlan; files: MergePreview['files'] }) {
  const [wanted, setWanted] = useState(
    files.find(({ path }) => /\/agent\.(ts|py)$/.test(path))?.path ??
      files.find(({ path }) => /\.(py|[cm]?[jt]s)$/.test(path))?.path,
  );
  const file = files.find(({ path }) => path === wanted) ?? files[0];
  const { data: text = '', error } = useQuery(
    async () =>
      file && !file.binary ? api.dna.previewFile({ plan, path: file.path }) : 'This file is not text.',
    [plan, file?.path],
  );
  return (
    <div className="dna-files">
      <nav className="scroll" aria-label="Files">
        {files.map(({ path, bytes }) => (
          <button
            key={path}
            type="button"
            className="list-row small"
            title={path}
            aria-current={path === file?.path}
            onClick={() => setWanted(path)}
          >
            <span className="truncate grow">{path}</span>
            <span className="muted numeric">{formatBytes(bytes)}</span>
          </button>
        ))}
      </nav>
      {error ? <ErrorNotice error={error} /> : <Code text={text} language={file?.path.split('.').at(-1)} />}
    </div>
  );
}

function Saved({ agent, folder }: { agent: string; folder: string }) {
  function launch(): void {
    closePlan();
    select({ kind: 'agent', agent }, 'flow');
    void services.startAgents([agent]);
  }
  const actions = (
    <>
      <Button onClick={closePlan}>Done</Button>
      <Button variant="primary" icon={Play} onClick={launch} autoFocus>
        Launch
      </Button>
    </>
  );
  return (
    <Dialog title="Saved" bare onClose={closePlan}>
      <EmptyState icon={CircleCheck} title={`${agent} is saved`} actions={actions}>
        Its source is in {folder}.
      </EmptyState>
    </Dialog>
  );
}
