// Says what a span is, by OpenTelemetry's conventions for generative AI and by OpenInference's.

import { asText, fieldsOf, numberIn, objectIn, textIn } from '../../llm/fields.ts';
import type { Fields } from '../../llm/index.ts';
import { argumentLine, oneLineStart } from '../../model/loom/briefs.ts';
import type { Span, SpanKind } from '../../model/loom/spans.ts';
import type { SentSpan } from './otlp.ts';

const ERROR_LENGTH = 2000;

/** By `openinference.span.kind` in lower case, or by `gen_ai.operation.name`. */
const kinds = new Map<string, SpanKind>([
  ['llm', 'model'],
  ['chat', 'model'],
  ['text_completion', 'model'],
  ['generate_content', 'model'],
  ['agent', 'agent'],
  ['invoke_agent', 'agent'],
  ['tool', 'tool'],
  ['execute_tool', 'tool'],
  ['retriever', 'tool'],
  ['retrieval', 'tool'],
]);

/** The first of these attributes that holds a text. */
export const firstText = (attributes: Fields, ...names: string[]): string | undefined =>
  names.map((name) => textIn(attributes[name])).find(Boolean);

/** An attribute that holds JSON, which a sender gives as text or as a structured value. */
export const objectAt = (attributes: Fields, name: string): Fields =>
  objectIn(textIn(attributes[name])) ?? fieldsOf(attributes[name]);

/** `mask` runs before any text is shortened, which could cut a secret in two. */
export function describeSpan(sent: SentSpan, mask: (text: string) => string): Span {
  const { trace, id, parent, at, endedAt, error } = sent;
  const { name, speaker, callId, args, ...role } = roleOf(sent);
  const short = (text?: string) => text && oneLineStart(mask(text));
  return {
    ...{ trace, id, parent, at, endedAt, running: endedAt === undefined, ...role },
    name: short(name) ?? '',
    speaker: short(speaker),
    callId: short(callId),
    args: args && argumentLine(mask(args)).slice(0, ERROR_LENGTH),
    error: error === undefined ? undefined : mask(error).slice(0, ERROR_LENGTH) || 'It failed.',
  };
}

type Role = Pick<Span, 'kind' | 'name' | 'speaker' | 'callId' | 'args' | 'step'>;

function roleOf({ name, attributes, scope, parent }: SentSpan): Role {
  const text = (...names: string[]) => firstText(attributes, ...names);
  const declared = text('openinference.span.kind')?.toLowerCase() ?? text('gen_ai.operation.name');
  const kind = declared ? kinds.get(declared) : undeclaredKind(attributes);
  const speaker = text('gen_ai.agent.name', 'agent.name');
  if (kind === 'model') return { kind, name, speaker };

  // LangGraph marks all that runs within a node, and the node's own span has its name.
  const { langgraph_node: node, langgraph_step: step } = objectAt(attributes, 'metadata');
  if (node === name && kind !== 'tool')
    return name === '__start__' ? { kind: 'other', name } : { kind: 'node', name, step: numberIn(step) };
  if (kind === 'tool') return toolRole(name, attributes, speaker);

  const graphNode = text('graph.node.name', 'graph.node.id', 'mastra.workflow_step.step_id');
  if (kind !== 'agent') return graphNode ? { kind: 'node', name: graphNode } : { kind: 'other', name };
  // The instrumentor of the OpenAI Agents SDK calls a whole run an agent. LangChain's calls any step one that has
  // "agent" in its name.
  if ((/[.-]openai[_-]agents$/.test(scope) && !parent) || (/[.-]langchain$/.test(scope) && node))
    return { kind: 'other', name };
  // The GenAI conventions name a span after its operation, which is no agent's name.
  return { kind, name: speaker ?? graphNode ?? (declared === 'agent' ? name : '') };
}

/** The AI SDK before version 7 names no operation, and nor do the conventions' first versions. */
function undeclaredKind(attributes: Fields): SpanKind | undefined {
  if (attributes['ai.toolCall.name']) return 'tool';
  const isEmbedding = /embed/.test(textIn(attributes['llm.request.type']));
  return attributes['gen_ai.request.model'] && !isEmbedding ? 'model' : undefined;
}

function toolRole(spanName: string, attributes: Fields, speaker?: string): Role {
  const text = (...names: string[]) => firstText(attributes, ...names);
  const name = text('gen_ai.tool.name', 'tool.name', 'ai.toolCall.name');
  const args = asText(attributes['gen_ai.tool.call.arguments'] ?? attributes['input.value']);
  const callId =
    text('gen_ai.tool.call.id', 'tool.id', 'tool_call.id', 'ai.toolCall.id') ??
    firstText(fieldsOf(objectAt(attributes, 'output.value').data), 'tool_call_id');
  const takesOver =
    name === 'transfer_to_agent'
      ? textIn(objectIn(args)?.agent_name)
      : !name && /^handoff to (.+)/.exec(spanName)?.[1];
  if (takesOver) return { kind: 'handoff', name: takesOver, callId, speaker };
  // A bare "handoff" does not yet know its agent. "(merged tools)" is ADK's summary of calls that have their own spans.
  if ((!name && spanName === 'handoff') || name === '(merged tools)')
    return { kind: 'other', name: spanName };
  return { kind: 'tool', name: name ?? spanName, callId, args, speaker };
}
