import '../dna.css';
import { Dna, Save } from 'lucide-react';
import { api } from '../../../app/api.ts';
import { showView } from '../../../app/navigation.ts';
import { useQuery } from '../../../app/use-query.ts';
import { Button } from '../../../ui/controls/button.tsx';
import { Dialog } from '../../../ui/dialog.tsx';
import { Loading, Notice } from '../../../ui/feedback/notice.tsx';
import { toast } from '../../../ui/feedback/toast.tsx';
import { openPlan } from '../store.ts';
import { SourceDiff, useInPlace } from './in-place.tsx';

/** Writes a fork's prompt or model into its agent's source, after showing the diff. */
export default function KeepDialog({ fork, onClose }: { fork: string; onClose(): void }) {
  const { data, error: refusal } = useQuery(() => api.dna.editOfFork({ id: fork }), [fork]);
  const { edit, save, canSave, error } = useInPlace(data?.plan, ({ agent }) => {
    toast(`Kept in ${agent}'s source.`);
    onClose();
  });
  function openInEditor(): void {
    if (data) openPlan(data.plan);
    showView('dna');
    onClose();
  }
  const footer = (
    <>
      <Button icon={Dna} disabled={!data} onClick={openInEditor}>
        Open in the editor
      </Button>
      <span className="grow" />
      <Button onClick={onClose}>Cancel</Button>
      <Button variant="primary" icon={Save} busy={save.busy} disabled={!canSave} onClick={save.run}>
        Write it to the source
      </Button>
    </>
  );
  return (
    <Dialog title="Keep this change" size="large" error={refusal ?? error} footer={footer} onClose={onClose}>
      {data?.notes.map((note) => (
        <Notice key={note} tone="warning">
          {note}
        </Notice>
      ))}
      {edit ? <SourceDiff edit={edit} /> : !(refusal ?? error) && <Loading />}
    </Dialog>
  );
}
