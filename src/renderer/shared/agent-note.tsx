import './agent-note.css';
import type { ReactNode } from 'react';

interface AgentNoteProps {
  tone?: 'warning' | 'danger';
  /** Cuts it to a few lines. */
  brief?: boolean;
  role?: 'status';
  children: ReactNode;
}

/** The tinted box, in an agent's row or details, that says what is wrong with it and offers a remedy. */
export function AgentNote({ tone = 'warning', brief, ...rest }: AgentNoteProps) {
  return <div {...rest} className="agent-note small" data-tone={tone} data-brief={brief} />;
}
