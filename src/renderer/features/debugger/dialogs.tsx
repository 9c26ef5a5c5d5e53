import { useState } from 'react';
import { isPlainProgram } from '../../../model/agents/agent.ts';
import { api } from '../../app/api.ts';
import { useNavigation } from '../../app/navigation.ts';
import { useAgents } from '../../shared/agents.ts';
import { FormDialog } from '../../ui/dialog.tsx';
import { Field, Input, Select } from '../../ui/forms/form.tsx';
import { useForm } from '../../ui/forms/use-form.ts';
import { SavedScenarioDialog, ScenarioDialog } from './scenario-dialogs.tsx';
import { openDebuggerDialog, useDebuggerUi } from './store.ts';

const close = () => openDebuggerDialog(undefined);

export function DebuggerDialogs() {
  const dialog = useDebuggerUi((state) => state.dialog);
  const saved = useDebuggerUi((state) => state.savedScenario);
  if (dialog === 'breakpoint') return <BreakpointDialog />;
  if (dialog === 'scenario') return <ScenarioDialog />;
  return saved && <SavedScenarioDialog saved={saved} />;
}

function BreakpointDialog() {
  const names = useAgents(({ agents }) => agents).flatMap(({ name, kind }) =>
    isPlainProgram(kind) ? [] : name,
  );
  const [agent, setAgent] = useState(
    names.find((name) => name === useNavigation.getState().agent) ?? names[0] ?? '',
  );
  const form = useForm('break-on-messages', { filter: '' });
  const { filter } = form.values;
  const add = () => api.debugger.setBreakpoint({ id: crypto.randomUUID(), type: 'message', agent, filter });
  return (
    <FormDialog
      title="Break on messages"
      verb="Add breakpoint"
      disabled={!agent}
      form={form}
      action={add}
      onClose={close}
    >
      <Field label="Filter" hint="As in the log. The agent pauses before its first gene sees a match.">
        <Input className="mono" placeholder="from:buyer kind:offer" {...form.bind('filter')} />
      </Field>
      <Field label="Agent">
        <Select value={agent} options={names} onChange={setAgent} />
      </Field>
    </FormDialog>
  );
}
