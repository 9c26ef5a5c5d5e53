import { List, Workflow } from 'lucide-react';
import { Segmented } from '../../ui/controls/segmented.tsx';
import { useFlow } from './store.ts';

const modes = [
  { value: 'graph', label: 'Graph', icon: Workflow },
  { value: 'table', label: 'Table', icon: List },
] as const;

export function ModePicker() {
  const mode = useFlow((state) => state.mode);
  return (
    <Segmented
      label="Show as"
      value={mode}
      options={modes}
      onChange={(next) => useFlow.setState({ mode: next })}
    />
  );
}
