import { ImportDialog, InstancesDialog, NewAgentDialog, NewFileDialog } from './add.tsx';
import { GroupDialog } from './group.tsx';
import { RemoveDialog, TrashDialog } from './remove.tsx';
import { InterpreterDialog, TrustDialog } from './run.tsx';
import { useDialog } from './state.ts';

export function AgentDialogs() {
  const open = useDialog((state) => state.open);
  switch (open?.kind) {
    case undefined:
      return null;
    case 'new':
      return <NewAgentDialog {...open} />;
    case 'import':
      return <ImportDialog />;
    case 'instances':
      return <InstancesDialog {...open} />;
    case 'new-file':
      return <NewFileDialog {...open} />;
    case 'group':
      return <GroupDialog {...open} />;
    case 'trust':
      return <TrustDialog {...open} />;
    case 'interpreter':
      return <InterpreterDialog {...open} />;
    case 'remove':
      return <RemoveDialog {...open} />;
    case 'trash':
      return <TrashDialog />;
  }
}
