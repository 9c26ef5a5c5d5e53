interface Completion {
  label: string;
  snippet: string;
  detail: string;
  /** Offered only when the text before the word matches; else only where no dot precedes it. */
  after?: RegExp;
}

export const completions: Record<'typescript' | 'python', Completion[]> = { typescript: [], python: [] };
