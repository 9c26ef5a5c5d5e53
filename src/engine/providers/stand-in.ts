import type { Query } from '../../model/loom/context.ts';
import { clip } from '../text.ts';
import type { Llm } from './llm.ts';
import { type ScriptedReply, scriptedLlm } from './scripted.ts';

/** Calls that are harmless in any circle, the most telling first. */
const probes = (intent: string): [string, object][] => [
  ['list_dir', {}],
  ['repo_files', { glob: '*' }],
  ['echo', { text: intent }],
];

/** Lets any cantrip be tried before a model is set: it calls one harmless gate, then says what it is. */
export function standInLlm(wordDelayMs?: number): Llm {
  return scriptedLlm(reply, { wordDelayMs });
}

function reply({ messages, tools }: Query): ScriptedReply {
  const last = messages.at(-1);
  const intent = clip(messages.findLast(({ role }) => role === 'user')?.text ?? '', 200);
  const inCode = tools.some(({ name }) => name === 'js');
  if (last?.role === 'user') {
    const text = 'I am a scripted stand-in, so I will only show how a turn works.';
    if (inCode) return { text, code: `const words = ${JSON.stringify(intent)}.split(' ');\nwords.length` };
    const [gate, args] = probes(intent).find(([name]) => tools.some((tool) => tool.name === name)) ?? [];
    if (gate) return { text, calls: [{ gate, args }] };
  }
  const seen = last?.role === 'tool' ? ` The last result was: ${clip(last.text, 200)}` : '';
  const answer = `This is a scripted reply to "${intent}". Set a model in Settings for a real one.${seen}`;
  return inCode ? { code: `done(${JSON.stringify(answer)})` } : { done: answer };
}
