import { create } from 'zustand';
import { persist } from 'zustand/middleware';
import { viewedHost } from '../../app/api.ts';

export interface Draft {
  text: string;
  /** Of the file when the editing began. */
  revision: string;
}

interface FilesState {
  /** The open file of each agent. */
  open: Record<string, { path: string; line?: number }>;
  /** Unsaved edits, by `draftKey`. They outlast the window. */
  drafts: Record<string, Draft | undefined>;
}

export const useFiles = create<FilesState>()(
  persist((): FilesState => ({ open: {}, drafts: {} }), {
    name: 'agent-files',
    version: 1,
    partialize: ({ drafts }) => ({ drafts }),
  }),
);

/** Hosts of a cluster may have the same folders. */
export const draftKey = (folder: string, path: string): string =>
  `${viewedHost ? `${viewedHost}:` : ''}${folder}/${path}`;

export function pickFile(agent: string, path: string, line?: number): void {
  useFiles.setState(({ open }) => ({ open: { ...open, [agent]: { path, line } } }));
}

export function setDraft(key: string, draft: Draft | undefined): void {
  useFiles.setState(({ drafts }) => ({ drafts: { ...drafts, [key]: draft } }));
}
