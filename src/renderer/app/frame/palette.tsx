import { Command as List } from 'cmdk';
import { ChevronRight } from 'lucide-react';
import { useState } from 'react';
import { flushSync } from 'react-dom';
import { create } from 'zustand';
import { persist } from 'zustand/middleware';
import { Shortcut } from '../../ui/controls/shortcut.tsx';
import { Dialog } from '../../ui/dialog.tsx';
import { allCommands, type PaletteEntry, runCommand } from '../commands.ts';
import { features } from '../features.ts';
import { openFrameDialog } from '../layout.ts';
import { useQuery } from '../use-query.ts';
import { rankEntries } from './palette-ranking.ts';

const RECENT = 5;

const useRecent = create(persist(() => ({ ids: [] as string[] }), { name: 'recent-commands', version: 1 }));

export function Palette() {
  const [query, setQuery] = useState('');
  const recentIds = useRecent(({ ids }) => ids);
  const { data: found = [] } = useQuery(() => searchFeatures(query), [query]);
  const entries = [...allCommands(), ...found];
  const recents = recentIds.flatMap((id) => entries.filter((entry) => entry.id === id));
  const matching = rankEntries([...new Set([...recents, ...entries])], query);
  // Once something is typed, the best match comes first, however recent the others are.
  const recent = query.trim() ? [] : recents;
  const others = Map.groupBy(
    matching.filter((command) => !recent.includes(command)),
    ({ group }) => group,
  );

  return (
    <Dialog title="Search commands" bare onClose={() => openFrameDialog(undefined)}>
      <List className="palette" label="Search commands" shouldFilter={false} loop>
        <List.Input
          value={query}
          onValueChange={setQuery}
          placeholder="Find an action, agent, state or turn…"
        />
        <List.List>
          <List.Empty>Nothing matches “{query}”.</List.Empty>
          {[['Recent', recent] as const, ...others].map(
            ([group, commands]) =>
              commands.length > 0 && (
                <List.Group key={group} heading={group}>
                  {commands.map((command) => (
                    <Entry key={command.id} command={command} />
                  ))}
                </List.Group>
              ),
          )}
        </List.List>
      </List>
    </Dialog>
  );
}

function Entry({ command }: { command: PaletteEntry }) {
  const { id, title, shortcut, icon: Icon = ChevronRight } = command;
  const reason = command.unavailable?.();
  function choose(): void {
    useRecent.setState(({ ids }) => ({ ids: [...new Set([id, ...ids])].slice(0, RECENT) }));
    // The dialog closes and gives the focus back first, so that a command can move it.
    flushSync(() => openFrameDialog(undefined));
    runCommand(command);
  }
  return (
    <List.Item value={id} disabled={Boolean(reason)} onSelect={choose}>
      <Icon />
      <span className="truncate grow">{title}</span>
      {reason && <span className="small truncate">{reason}</span>}
      {shortcut && <Shortcut keys={shortcut} />}
    </List.Item>
  );
}

async function searchFeatures(query: string): Promise<PaletteEntry[]> {
  const answers = await Promise.allSettled(features.map(async (feature) => feature.search?.(query)));
  return answers.flatMap((answer) => (answer.status === 'fulfilled' && answer.value) || []);
}
