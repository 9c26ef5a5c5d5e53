import { create } from 'zustand';
import type { AgentGroup, Template } from '../../../../model/agents/agent.ts';

export type AgentDialog =
  | { kind: 'new'; template?: Template }
  | { kind: 'import' | 'trash' }
  | { kind: 'group'; group?: AgentGroup }
  | { kind: 'remove' | 'instances' | 'interpreter'; name: string }
  | { kind: 'new-file'; name: string; folder?: string }
  | { kind: 'rename-file' | 'delete-file'; name: string; path: string }
  /** `proceed` is what the user was doing when trust was found missing. */
  | { kind: 'trust'; names: string[]; proceed(): unknown };

export const useAgentDialog = create<{ open?: AgentDialog }>(() => ({}));

export const openAgentDialog = (open: AgentDialog): void => useAgentDialog.setState({ open });

export const closeAgentDialog = (): void => useAgentDialog.setState({ open: undefined });
