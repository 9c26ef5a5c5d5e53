import { create } from 'zustand';
import { type ErrorInfo, errorInfo } from '../../../base/errors.ts';
import type { AgentGroup } from '../../../model/agents/agent.ts';
import { describeDemoListeners } from '../../../model/agents/status-text.ts';
import { describeDropped } from '../../../model/approvals.ts';
import { api } from '../../app/api.ts';
import { openDrawer, setRegion, useLayout } from '../../app/layout.ts';
import { focusAgent, select, showView, useNavigation } from '../../app/navigation.ts';
import { services } from '../../app/services.ts';
import { listedAgent, useAgents } from '../../shared/agents.ts';
import { attempt, toast } from '../../ui/feedback/toast.tsx';
import { openAgentDialog } from './dialogs/state.ts';
import { ownPath } from './files/own-path.ts';
import { pickFile } from './files/store.ts';

/** The drawer opens with the first start only, so that closing it is respected. */
let drawerOffered = false;

/** Starts agents, asking first for trust where it is missing. */
export async function startAgents(names: string[]): Promise<void> {
  const [only] = names;
  await withTrust(names, () => {
    if (only && names.length === 1) {
      focusAgent(only);
      if (!drawerOffered && !useLayout.getState().drawer) openDrawer('terminal');
      drawerOffered = true;
    }
    return api.agents.start({ names });
  });
}

export async function stopAgents(names: string[]): Promise<void> {
  reportDropped(names);
  await attempt(() => api.agents.stop({ names }));
}

export async function restartAgent(name: string): Promise<void> {
  reportDropped([name]);
  await withTrust([name], () => api.agents.restart({ names: [name] }));
}

export async function startGroup({ name, members }: AgentGroup): Promise<void> {
  await withTrust(members, () => api.agents.groups.start({ name }));
}

export const useDemo = create<{ starting: boolean; error?: ErrorInfo }>(() => ({ starting: false }));

/** Starts the demo, and opens the network with the chat beside it. If it fails, Home is shown with the error. */
export async function startDemo(): Promise<void> {
  if (useDemo.getState().starting) return;
  useDemo.setState({ starting: true, error: undefined });
  try {
    const started = await api.agents.demo();
    const listeners = describeDemoListeners(useAgents.getState().agents, started);
    if (listeners) toast(listeners);
    const [desk = '', triage = '', billing = '', flow = ''] = started.map(({ name }) => name);
    if (!useNavigation.getState().agent) focusAgent(flow);
    services.showDemo({ desk, triage, billing, flow });
    useDemo.setState({ starting: false });
  } catch (error) {
    useDemo.setState({ starting: false, error: errorInfo(error) });
    showView('home');
  }
}

export function showDetails(agent: string): void {
  select({ kind: 'agent', agent });
  setRegion('details', true);
}

export function showTerminal(name: string): void {
  focusAgent(name);
  openDrawer('terminal');
}

/** Opens the Files view on an agent, and on `file` if that is one of its own. */
export function openFile(name: string, file?: string, line?: number): void {
  const { agent = name, folder = '', root = folder } = listedAgent(name) ?? {};
  const path = ownPath(root, file);
  if (path) pickFile(agent, path, line);
  focusAgent(name);
  showView('files');
}

function reportDropped(names: string[]): void {
  for (const name of names) {
    const dropped = describeDropped(name, listedAgent(name) ?? {});
    if (dropped) toast(dropped);
  }
}

async function withTrust(wanted: string[], start: () => Promise<unknown>): Promise<void> {
  const names = wanted.filter((name) => listedAgent(name)?.untrusted !== undefined);
  if (names.length > 0) openAgentDialog({ kind: 'trust', names, proceed: () => void attempt(start) });
  else await attempt(start);
}
