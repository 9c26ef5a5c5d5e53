import { Bookmark, Ellipsis, ListFilter, WandSparkles } from 'lucide-react';
import { useState } from 'react';
import { type ThreadFilter, ThreadStatus } from '../../../model/loom/threads.ts';
import { allCommands, runCommand } from '../../app/commands.ts';
import type { CommandId } from '../../app/ids.ts';
import { Button, IconButton } from '../../ui/controls/button.tsx';
import { Menu } from '../../ui/controls/menu.tsx';
import { Input, SearchInput, Select } from '../../ui/forms/form.tsx';
import { statuses } from './badges.tsx';
import { isFiltered, setFilter, useLoom } from './store.ts';

/** No agent's name has a space. */
const ANY = ' ';
const transfers: CommandId[] = [
  'loom.export',
  'loom.training',
  'loom.exportAll',
  'loom.import',
  'loom.traces',
  'loom.models',
];

export function FilterBar() {
  const { text, bookmarked, ...narrowing } = useLoom((state) => state.filter);
  const [opened, setOpened] = useState(false);
  const open = opened || isFiltered(narrowing);
  const items = transfers.flatMap((id) => {
    const command = allCommands().find((each) => each.id === id);
    return command ? { label: command.title, icon: command.icon, run: () => runCommand(command) } : [];
  });
  function toggle(): void {
    if (open) useLoom.setState({ filter: { text, bookmarked } });
    setOpened(!open);
  }
  return (
    <>
      <div className="toolbar">
        <SearchInput
          label="Search all threads"
          value={text ?? ''}
          onChange={(typed) => setFilter({ text: typed || undefined })}
        />
        <IconButton icon={ListFilter} label="Filters" pressed={open} onClick={toggle} />
        <IconButton
          icon={Bookmark}
          label="Only bookmarks"
          pressed={!!bookmarked}
          onClick={() => setFilter({ bookmarked: bookmarked ? undefined : true })}
        />
        <Button icon={WandSparkles} onClick={() => runCommand('loom.cast')}>
          Try a prompt
        </Button>
        <Menu items={items}>
          <IconButton icon={Ellipsis} label="Import and export" />
        </Menu>
      </div>
      {open && <Narrowing {...narrowing} />}
    </>
  );
}

function Narrowing({ agent, status, gate, since, until, request }: ThreadFilter) {
  const agents = useLoom((state) => state.spend).map((each) => ({
    value: each.agent,
    label: each.agent || 'No agent',
  }));
  const states = ThreadStatus.options.map((value) => ({ value, label: statuses[value].label }));
  return (
    <div className="toolbar loom-filters">
      <Input
        aria-label="Request"
        placeholder="Any request"
        size={16}
        value={request ?? ''}
        onChange={(id) => setFilter({ request: id.trim() || undefined })}
      />
      <Select
        aria-label="Agent"
        value={agent ?? ANY}
        options={[{ value: ANY, label: 'Any agent' }, ...agents]}
        onChange={(value) => setFilter({ agent: value === ANY ? undefined : value })}
      />
      <Select<ThreadStatus | typeof ANY>
        aria-label="Status"
        value={status ?? ANY}
        options={[{ value: ANY, label: 'Any status' }, ...states]}
        onChange={(value) => setFilter({ status: value === ANY ? undefined : value })}
      />
      <Input
        aria-label="Tool"
        placeholder="Any tool"
        size={12}
        value={gate ?? ''}
        onChange={(name) => setFilter({ gate: name.trim() || undefined })}
      />
      <span className="row">
        <Day label="From" value={since} time="00:00:00" onChange={(at) => setFilter({ since: at })} />
        <Day label="To" value={until} time="23:59:59.999" onChange={(at) => setFilter({ until: at })} />
      </span>
    </div>
  );
}

function Day(props: { label: string; value?: number; time: string; onChange(at: number | undefined): void }) {
  const { label, value, time, onChange } = props;
  const local =
    value === undefined ? undefined : new Date(value - new Date(value).getTimezoneOffset() * 60_000);
  return (
    <span className="row">
      <span className="muted small">{label}</span>
      <Input
        type="date"
        aria-label={label}
        max="9999-12-31"
        value={local?.toISOString().slice(0, 10) ?? ''}
        onChange={(day) => onChange(Date.parse(`${day}T${time}`) || undefined)}
      />
    </span>
  );
}
