import '../loom.css';
import './dialogs.css';
import { closeLoomDialog, useLoom } from '../store.ts';
import { CastDialog } from './cast.tsx';
import { ForkDialog } from './fork.tsx';
import { SaveAgentDialog } from './save-agent.tsx';
import { SentDialog } from './sent.tsx';
import { SpendDialog } from './spend.tsx';
import { TracesDialog } from './traces.tsx';

export default function Dialogs() {
  const dialog = useLoom((state) => state.dialog);
  return (
    <>
      {dialog?.type === 'cast' && <CastDialog />}
      {dialog?.type === 'fork' && <ForkDialog node={dialog.node} />}
      {dialog?.type === 'sent' && <SentDialog node={dialog.node} />}
      {dialog?.type === 'save' && <SaveAgentDialog spec={dialog.spec} onClose={closeLoomDialog} />}
      {dialog?.type === 'spend' && <SpendDialog />}
      {dialog?.type === 'traces' && <TracesDialog />}
    </>
  );
}
