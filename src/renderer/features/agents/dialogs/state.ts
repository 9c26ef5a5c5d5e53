import { create } from 'zustand';
import type { AgentGroup, Template } from '../../../../model/agents/agent.ts';
import type { FoundProject } from '../../../../model/agents/projects.ts';

/** What the user has said of an import so far, and what was found in its source, if that has been read. */
export interface ImportStart {
  source: string;
  name?: string;
  link?: boolean;
  found?: FoundProject[];
}

export type AgentDialog =
  | { kind: 'new'; template?: Template }
  | { kind: 'import'; source?: string }
  | ({ kind: 'choose-import' } & ImportStart)
  | { kind: 'trash' }
  | { kind: 'grant'; name: string; variable: string }
  | { kind: 'group'; group?: AgentGroup }
  | { kind: 'remove' | 'instances' | 'interpreter' | 'entry'; name: string }
  | { kind: 'new-file'; name: string; folder?: string }
  | { kind: 'rename-file' | 'delete-file'; name: string; path: string }
  /** `proceed` is what the user was doing when trust was found missing. */
  | { kind: 'trust'; names: string[]; proceed(): unknown };

export const useAgentDialog = create<{ open?: AgentDialog }>(() => ({}));

export const openAgentDialog = (open: AgentDialog): void => useAgentDialog.setState({ open });

export const closeAgentDialog = (): void => useAgentDialog.setState({ open: undefined });
