import { InstancesDialog, NewAgentDialog } from './add.tsx';
import { DeleteFileDialog, NewFileDialog, RenameFileDialog } from './files.tsx';
import { GroupDialog } from './group.tsx';
import { ChooseDialog, ImportDialog } from './import.tsx';
import { EntryDialog, GrantDialog } from './remedies.tsx';
import { RemoveDialog, TrashDialog } from './remove.tsx';
import { InterpreterDialog, TrustDialog } from './run.tsx';
import { type AgentDialog, useAgentDialog } from './state.ts';

export function AgentDialogs() {
  const open = useAgentDialog((state) => state.open);
  // The key keeps a dialog for one agent from passing its state to the same dialog for another.
  return open && <OpenDialog key={JSON.stringify(open)} open={open} />;
}

function OpenDialog({ open }: { open: AgentDialog }) {
  switch (open.kind) {
    case 'new':
      return <NewAgentDialog {...open} />;
    case 'import':
      return <ImportDialog {...open} />;
    case 'choose-import':
      return <ChooseDialog {...open} />;
    case 'entry':
      return <EntryDialog {...open} />;
    case 'grant':
      return <GrantDialog {...open} />;
    case 'instances':
      return <InstancesDialog {...open} />;
    case 'new-file':
      return <NewFileDialog {...open} />;
    case 'rename-file':
      return <RenameFileDialog {...open} />;
    case 'delete-file':
      return <DeleteFileDialog {...open} />;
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
