import { create } from 'zustand';
import { persist } from 'zustand/middleware';
import { parseFilter } from '../../../model/messages/filter.ts';
import type { MessageHistory } from '../../../model/messages/message.ts';
import type { RelayStatus, RulesStatus } from '../../../model/messages/relay.ts';
import { api, subscribe } from '../../app/api.ts';
import { showView } from '../../app/navigation.ts';
import { emptyWindow, LogWindow, type WindowState } from './log/log-window.ts';

/** How far the stored messages reach. */
export const useHistory = create<MessageHistory>(() => ({
  firstId: 0,
  lastId: 0,
  count: 0,
  bytes: 0,
  pruned: 0,
  revision: -1,
}));

export const useRelay = create<{ status?: RelayStatus; rules?: RulesStatus }>(() => ({}));

export const useLog = create<WindowState & { filter: string }>(() => ({ ...emptyWindow, filter: '' }));

export const logWindow = new LogWindow(api.messages, (state) => useLog.setState(state));

interface Preferences {
  layout: 'list' | 'sequence';
  form: 'decoded' | 'raw';
  folds: boolean;
}

export const usePreferences = create<Preferences>()(
  persist((): Preferences => ({ layout: 'list', form: 'decoded', folds: true }), {
    name: 'messages',
    version: 1,
  }),
);

export function watchTraffic(): void {
  subscribe(
    (options) => api.messages.watch(undefined, options),
    (history) => useHistory.setState(history, true),
  );
  subscribe(
    (options) => api.messages.relay.watch(undefined, options),
    (status) => useRelay.setState({ status }),
  );
  subscribe(
    (options) => api.messages.rules.watch(undefined, options),
    (rules) => useRelay.setState({ rules }),
  );
}

export function setMessageFilter(filter: string): void {
  useLog.setState({ filter });
}

/** Opens the log on a filter. */
export function showMessages(filter: string): void {
  setMessageFilter(filter);
  showView('messages');
}

/** Adds a term in place of its opposite, and brings the log forward. */
export function narrowFilter(term: string): void {
  const bare = (source: string) => source.replace(/^-/, '');
  const others = parseFilter(useLog.getState().filter).filter(({ source }) => bare(source) !== bare(term));
  showMessages([...others.map(({ source }) => source), term].join(' '));
}
