import { createRef } from 'react';
import { create } from 'zustand';
import type { AgentInfo } from '../../../../model/agents/agent.ts';

/** The open file of each agent. */
export const useOpenFiles = create<Record<string, { path: string; line?: number } | undefined>>(() => ({}));

/** The file in the editor, for the Save command. It is empty while there is none. */
export const shownFile = createRef<{ save(): Promise<void> }>();

/** The key of a file's unsaved edits. It is stored, so its form must not change. */
export const fileFormKey = ({ folder, replacedAt }: AgentInfo, path: string): string =>
  `${folder}${replacedAt ? `@${replacedAt}` : ''}/${path}`;

export function pickFile(agent: string, path: string, line?: number): void {
  useOpenFiles.setState({ [agent]: { path, line } });
}
