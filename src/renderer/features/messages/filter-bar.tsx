import { Columns3, Ellipsis, List, SlidersHorizontal, X } from 'lucide-react';
import { formatCount, plural } from '../../../base/format.ts';
import { parseFilter } from '../../../model/messages/filter.ts';
import { runCommand } from '../../app/commands.ts';
import { openDrawer, showSettings } from '../../app/layout.ts';
import { useNavigation } from '../../app/navigation.ts';
import { Button, IconButton } from '../../ui/controls/button.tsx';
import { Menu } from '../../ui/controls/menu.tsx';
import { Segmented } from '../../ui/controls/segmented.tsx';
import { SearchInput } from '../../ui/forms/form.tsx';
import { exportMessages } from './export.ts';
import { editRule } from './rules/rule-actions.ts';
import { setMessageFilter, useHistory, useLog, usePreferences } from './store.ts';

export function MessageFilterBar() {
  const filter = useLog((log) => log.filter);
  const { layout, folds } = usePreferences();
  return (
    <>
      <div className="toolbar">
        <SearchInput
          label="Filter messages"
          placeholder="Search, or filter: from:seller kind:offer"
          maxLength={2000}
          value={filter}
          onChange={setMessageFilter}
        />
        <Total />
        <Segmented
          label="Layout"
          value={layout}
          onChange={(next) => usePreferences.setState({ layout: next })}
          options={[
            { value: 'list', label: 'List', icon: List },
            { value: 'sequence', label: 'Sequence', icon: Columns3 },
          ]}
        />
        <IconButton icon={SlidersHorizontal} label="Relay rules" onClick={() => openDrawer('rules')} />
        <Menu
          items={[
            {
              label: folds ? 'Show every repeat' : 'Fold repeats',
              run: () => usePreferences.setState({ folds: !folds }),
            },
            { label: 'Make a rule from this filter…', run: () => editRule({ filter }) },
            { label: 'Save as scenario…', run: () => runCommand('time.scenario') },
            'separator',
            { label: 'Export as JSON Lines', run: () => exportMessages('jsonl') },
            { label: 'Export as CSV', run: () => exportMessages('csv') },
          ]}
        >
          <IconButton icon={Ellipsis} label="More for the log" />
        </Menu>
      </div>
      <Chips filter={filter} />
    </>
  );
}

function Total() {
  const { filter, total, counting, error } = useLog();
  const { count, pruned } = useHistory();
  const replaying = useNavigation(({ replayTime }) => replayTime !== undefined);
  const narrowed = (filter.trim() !== '' || replaying) && !error;
  return (
    <span className="row small muted numeric log-total">
      {narrowed
        ? `${formatCount(total)}${counting ? '+' : ''} of ${formatCount(count)}`
        : plural(count, 'message')}
      {pruned > 0 && (
        <button
          type="button"
          className="link"
          title="The history has reached its limit"
          onClick={() => showSettings('limits')}
        >
          {formatCount(pruned)} oldest removed
        </button>
      )}
    </span>
  );
}

function Chips({ filter }: { filter: string }) {
  const terms = parseFilter(filter);
  const without = (gone: number) =>
    terms.flatMap(({ source }, at) => (at === gone ? [] : [source])).join(' ');
  if (terms.length === 0) return null;
  return (
    <div className="row wrap log-chips">
      {terms.map(({ field, written, negated, source }, at) => (
        <span key={at} className="log-chip small" data-tone={negated ? 'danger' : 'accent'}>
          <span className="truncate">
            {negated && 'not '}
            {field && `${field}: `}
            <b>{written || 'any'}</b>
          </span>
          <IconButton
            small
            icon={X}
            label={`Remove ${source}`}
            onClick={() => setMessageFilter(without(at))}
          />
        </span>
      ))}
      <Button small variant="ghost" onClick={() => setMessageFilter('')}>
        Clear
      </Button>
    </div>
  );
}
