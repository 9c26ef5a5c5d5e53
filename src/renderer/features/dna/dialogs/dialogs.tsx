import { FileJson } from 'lucide-react';
import { Button } from '../../../ui/controls/button.tsx';
import { FormDialog } from '../../../ui/dialog.tsx';
import { Field, Input } from '../../../ui/forms/form.tsx';
import { useForm } from '../../../ui/forms/use-form.ts';
import { useAgentPicker } from '../agent-picker.tsx';
import { EvolveDialog } from '../evolve/evolve-dialog.tsx';
import { mergeAgent, pickDnaFiles } from '../sources.ts';
import { closeDnaDialog, type Question, useEditor } from '../store.ts';
import { RemergeDialog } from './remerge-dialog.tsx';
import { RenameDialog } from './rename-dialog.tsx';
import { SaveDialog } from './save-dialog.tsx';
import { TrialDialog } from './trial-dialog.tsx';

export function DnaDialogs() {
  const { dialog, plan, preview } = useEditor();
  switch (dialog?.type) {
    case 'parents':
      return <ParentsDialog />;
    case 'question':
      return <QuestionDialog {...dialog.question} />;
    case 'remerge':
      return <RemergeDialog agent={dialog.agent} />;
    case 'rename':
      return plan && preview && <RenameDialog plan={plan} preview={preview} {...dialog} />;
    case 'trial':
      return plan && <TrialDialog plan={plan} />;
    case 'evolve':
      return plan && <EvolveDialog plan={plan} />;
    case 'save':
      return plan && preview && <SaveDialog plan={plan} preview={preview} />;
    default:
      return null;
  }
}

function ParentsDialog() {
  const sources = useEditor(({ preview }) => preview?.sources) ?? [];
  const { control, picked } = useAgentPicker(
    sources.flatMap(({ kind, name }) => (kind === 'agent' ? name : [])),
  );
  function openFiles(): Promise<void> {
    closeDnaDialog();
    return pickDnaFiles();
  }
  return (
    <FormDialog
      title="Add a parent"
      verb="Add"
      disabled={picked.length === 0}
      action={() => mergeAgent(...picked)}
      onClose={closeDnaDialog}
    >
      {control || <p className="muted">This workspace has no agent with source to add.</p>}
      <div>
        <Button icon={FileJson} onClick={openFiles}>
          Open a DNA file…
        </Button>
      </div>
    </FormDialog>
  );
}

function QuestionDialog({ title, label, hint, initial, answer }: Question) {
  const draftId = useEditor((editor) => editor.draft.id);
  const form = useForm(`dna-question:${draftId}:${title}:${initial}`, { text: initial });
  return (
    <FormDialog
      title={title}
      verb="Apply"
      form={form}
      action={() => answer(form.values.text.trim())}
      onClose={closeDnaDialog}
    >
      <Field label={label} hint={hint}>
        <Input className="mono" {...form.bind('text')} onFocus={({ target }) => target.select()} />
      </Field>
    </FormDialog>
  );
}
