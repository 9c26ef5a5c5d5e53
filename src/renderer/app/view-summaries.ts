import type { ViewId } from './ids.ts';

/** What each view is for, as its tab and its card on Home say it. */
export const viewSummaries: Partial<Record<ViewId, string>> = {
  loom: 'Read every call to a model, and retry one with a change.',
  dna: 'Edit prompts and tools, and merge agents into a new one.',
  evaluations: 'Score an agent on test cases, before and after an edit.',
  network: 'See who talks to whom.',
  messages: 'Read and search what agents send, or send your own.',
  flow: "Watch an agent's steps and states, and set breakpoints.",
  files: "Read and edit an agent's source.",
  cluster: 'Run agents on several machines.',
};
