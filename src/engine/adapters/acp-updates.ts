import type { ContentBlock, SessionUpdate, ToolCall, ToolKind } from '@agentclientprotocol/sdk';
import { objectIn } from '../../llm/fields.ts';
import type { RunEvent } from '../../model/engine/runs.ts';
import { describeRecord, textOf } from '../../model/loom/context.ts';
import type { Call, GateRecord } from '../../model/loom/entries.ts';
import type { Turn } from '../../model/loom/turns.ts';
import { clip, head } from '../text.ts';

const kinds: Record<string, ToolKind> = {
  read: 'read',
  read_text: 'read',
  repo_read: 'read',
  list_dir: 'read',
  apply_patch: 'edit',
  repo_files: 'search',
  search_text: 'search',
  fetch: 'fetch',
  goto: 'fetch',
  js: 'execute',
};

const block = (text: string) => ({ type: 'text', text }) as const;

export const say = (text: string): SessionUpdate => ({
  sessionUpdate: 'agent_message_chunk',
  content: block(text),
});

export function toolCallOf({ id, gate, args }: Call, diff?: string): ToolCall {
  const title = clip(`${gate} ${args}`, 120);
  const content = diff
    ? [{ type: 'content' as const, content: block(`\`\`\`diff\n${diff}\`\`\``) }]
    : undefined;
  return { toolCallId: id, title, kind: kinds[gate] ?? 'other', rawInput: objectIn(args), content };
}

function outcomeOf(record: GateRecord) {
  const content = [{ type: 'content' as const, content: block(head(describeRecord(record), 10_000)) }];
  return {
    toolCallId: record.id,
    status: record.error ? ('failed' as const) : ('completed' as const),
    content,
  };
}

/** What an editor is shown of an event. Of a child it sees only the gate calls. */
export function updatesOf(event: RunEvent): SessionUpdate[] {
  if (event.type === 'delta' && event.depth === 0 && event.kind !== 'args') {
    const sessionUpdate = event.kind === 'text' ? 'agent_message_chunk' : 'agent_thought_chunk';
    return [{ sessionUpdate, content: block(event.text) }];
  }
  if (event.type === 'gate.call' && event.call.gate !== 'done')
    return [{ sessionUpdate: 'tool_call', ...toolCallOf(event.call), status: 'in_progress' }];
  if (event.type === 'gate.result' && event.record.gate !== 'done')
    return [{ sessionUpdate: 'tool_call_update', ...outcomeOf(event.record) }];
  return [];
}

/** An earlier turn, for a session that is loaded again. */
export function replayOf({ intent, utterance, observation }: Turn): SessionUpdate[] {
  const asked: SessionUpdate[] = intent
    ? [{ sessionUpdate: 'user_message_chunk', content: block(intent) }]
    : [];
  const calls = (observation?.gates ?? []).map(
    (record): SessionUpdate =>
      record.gate === 'done' && !record.error
        ? say(textOf(record.value))
        : { sessionUpdate: 'tool_call', ...toolCallOf(record), ...outcomeOf(record) },
  );
  return [...asked, ...(utterance.reply.text ? [say(utterance.reply.text)] : []), ...calls];
}

export function intentOf(prompt: ContentBlock[]): string {
  const wordsOf = (part: ContentBlock) => {
    if (part.type === 'text') return part.text;
    if (part.type === 'resource_link') return part.uri;
    return part.type === 'resource' && 'text' in part.resource
      ? `${part.resource.uri}:\n${part.resource.text}`
      : [];
  };
  return prompt.flatMap(wordsOf).join('\n\n');
}
