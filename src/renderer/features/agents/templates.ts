import { Braces, FileCode, Globe, type LucideIcon, Sparkles } from 'lucide-react';
import type { Template } from '../../../model/agents/agent.ts';

export const templates: { value: Template; label: string; icon: LucideIcon; about: string }[] = [
  { value: 'llm', label: 'LLM', icon: Sparkles, about: 'Answers messages with a model and a tool.' },
  {
    value: 'typescript',
    label: 'TypeScript',
    icon: Braces,
    about: 'A small state machine, with no model.',
  },
  {
    value: 'python',
    label: 'Python',
    icon: FileCode,
    about: 'A small state machine, in Python.',
  },
  {
    value: 'a2a',
    label: 'A2A',
    icon: Globe,
    about: 'Stands for an agent that runs elsewhere and speaks A2A.',
  },
];
