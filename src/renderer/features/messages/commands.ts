import {
  ArrowDown,
  Columns3,
  Copy,
  Download,
  FoldVertical,
  PencilLine,
  Play,
  Plus,
  RadioTower,
  SendHorizontal,
  SlidersHorizontal,
  X,
} from 'lucide-react';
import { api } from '../../app/api.ts';
import { inGroup } from '../../app/commands.ts';
import { openDrawer, showSettings } from '../../app/layout.ts';
import { selectedMessage } from '../../app/navigation.ts';
import { copyText } from '../../ui/transfer.ts';
import { compose, editAndResend } from './draft.ts';
import { exportMessages } from './export.ts';
import { editRule } from './rules/rule-actions.ts';
import { logWindow, setMessageFilter, useHistory, useLog, usePreferences, useRelay } from './store.ts';

function relayAddress(): string | undefined {
  const state = useRelay.getState().status?.state;
  return state && 'address' in state ? state.address : undefined;
}

const withoutHistory = () => useHistory.getState().count === 0 && 'There are no messages yet.';

export const messageCommands = inGroup('Messages', [
  {
    id: 'messages.compose',
    title: 'Send a message',
    icon: SendHorizontal,
    shortcut: 'Mod+Shift+M',
    run: () => compose(),
  },
  {
    id: 'messages.resend',
    title: 'Edit and resend the message',
    icon: PencilLine,
    unavailable: () => selectedMessage() === undefined && 'Select a message first.',
    run: () => editAndResend(selectedMessage() ?? 0),
  },
  {
    id: 'messages.follow',
    title: 'Follow the latest messages',
    icon: ArrowDown,
    view: 'messages',
    run: () => logWindow.follow(true),
  },
  {
    id: 'messages.clearFilter',
    title: 'Clear the message filter',
    icon: X,
    view: 'messages',
    unavailable: () => !useLog.getState().filter && 'There is no filter.',
    run: () => setMessageFilter(''),
  },
  {
    id: 'messages.layout',
    title: 'Switch between list and sequence diagram',
    icon: Columns3,
    view: 'messages',
    run: () => usePreferences.setState(({ layout }) => ({ layout: layout === 'list' ? 'sequence' : 'list' })),
  },
  {
    id: 'messages.fold',
    title: 'Fold or unfold repeats',
    icon: FoldVertical,
    keywords: ['heartbeats'],
    view: 'messages',
    run: () => usePreferences.setState(({ folds }) => ({ folds: !folds })),
  },
  {
    id: 'messages.exportJsonl',
    title: 'Export messages as JSON Lines',
    icon: Download,
    unavailable: withoutHistory,
    run: () => exportMessages('jsonl'),
  },
  {
    id: 'messages.exportCsv',
    title: 'Export messages as CSV',
    icon: Download,
    unavailable: withoutHistory,
    run: () => exportMessages('csv'),
  },
  {
    id: 'messages.rules',
    title: 'Show relay rules',
    icon: SlidersHorizontal,
    run: () => openDrawer('rules'),
  },
  {
    id: 'messages.addRule',
    title: 'Add a relay rule…',
    icon: Plus,
    keywords: ['hold', 'edit', 'drop', 'delay', 'duplicate'],
    run: () => editRule({ filter: useLog.getState().filter }),
  },
  {
    id: 'messages.release',
    title: 'Release all held messages',
    icon: Play,
    unavailable: () => !useRelay.getState().rules?.heldCount && 'No message is held.',
    run: () => api.messages.rules.release({}),
  },
  {
    id: 'messages.copyAddress',
    title: "Copy the relay's address",
    icon: Copy,
    unavailable: () => !relayAddress() && 'There is no relay.',
    run: () => copyText(relayAddress() ?? '', 'Copied the address'),
  },
  {
    id: 'messages.settings',
    title: 'Relay settings…',
    icon: RadioTower,
    keywords: ['port', 'join', 'websocket'],
    run: () => showSettings('relay'),
  },
]);
