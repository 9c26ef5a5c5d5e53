// Serves the agents of the AI SDK, Mastra and the OpenAI Agents SDK. A structured result is not streamed, since half
// of it is of no use.

import type { Adapter, Question } from './conversations.ts';
import { askGraph } from './langgraph.ts';

// biome-ignore lint/suspicious/noExplicitAny: the frameworks are the project's packages, whose types we do not have.
export type Foreign = any;

/** Imports the project's own copy of a package. */
export type ImportPackage = (id: string) => Promise<Foreign>;

export function frameworkAdapter(value: Foreign, importPackage: ImportPackage): Adapter | undefined {
  if (value?.version === 'agent-v1') return (question) => askAiSdkAgent(value, question);
  if (value?.hasOwnMemory && value.stream) return (question) => askMastraAgent(value, question);
  if (value?.handoffs && value.asTool) return (question) => askOpenAiAgent(value, question, importPackage);
  const graph = value?.addNode && value.compile ? value.compile() : value;
  return graph?.lg_is_pregel ? (question) => askGraph(graph, question, importPackage) : undefined;
}

/** The agents of a `Mastra` instance, by their keys. */
export function mastraAgents(value: Foreign): Record<string, unknown> | undefined {
  return value?.getAgent && value.listAgents ? value.listAgents() : undefined;
}

async function askAiSdkAgent(agent: Foreign, question: Question): Promise<unknown> {
  const { text, conversation, signal, approve } = question;
  const added: unknown[] = [{ role: 'user', content: text }];
  for (;;) {
    const result = await agent.stream({ messages: [...conversation.history, ...added], abortSignal: signal });
    const isStructured = (agent.settings?.output?.name ?? 'text') !== 'text';
    const said = await readAiSdkStream(result, isStructured ? { signal, stream() {} } : question);
    added.push(...((await result.responseMessages) ?? (await result.response).messages));

    const content = [];
    for (const { type, approvalId, toolCall, isAutomatic } of await result.content) {
      if (type !== 'tool-approval-request' || isAutomatic) continue;
      const approved = await approve(toolCall.toolName, toolCall.input);
      content.push({ type: 'tool-approval-response', approvalId, approved });
    }
    if (content.length > 0) {
      added.push({ role: 'tool', content });
      continue;
    }
    const answer = isStructured ? await result.output : said;
    conversation.add(added);
    return answer;
  }
}

/** Streams the text of a result of the AI SDK or of Mastra, and gives that of its last step. */
export async function readAiSdkStream(
  result: Foreign,
  { stream, signal }: Pick<Question, 'stream' | 'signal'>,
): Promise<string> {
  // Both report a failure as a part of the stream, and then end as if all were well.
  for await (const { type, payload, ...part } of result.fullStream) {
    signal.throwIfAborted();
    if (type === 'error') throw (payload ?? part).error;
    if (type === 'tripwire') throw new Error(`A processor stopped the answer: ${payload.reason}`);
    if (type === 'text-delta') stream((payload ?? part).text);
  }
  signal.throwIfAborted();
  return result.text;
}

/** An agent with a memory of its own keeps the conversation there. */
async function askMastraAgent(agent: Foreign, question: Question): Promise<unknown> {
  const { text, conversation, signal, approve } = question;
  const { id } = conversation;
  const remembers = agent.hasOwnMemory();
  const isStructured = Boolean((await agent.getDefaultOptions?.())?.structuredOutput);
  const asked = { role: 'user', content: text };
  const options = { abortSignal: signal, ...(remembers && { memory: { thread: id, resource: id } }) };
  let result = await agent.stream([...conversation.history, asked], options);
  for (;;) {
    const said = await readAiSdkStream(result, isStructured ? { signal, stream() {} } : question);
    if (result.status !== 'suspended') {
      if (!remembers) conversation.add([asked, ...(await result.response).messages]);
      return isStructured ? result.object : said;
    }
    const { toolName, toolCallId, args } = await result.suspendPayload;
    const decide = (await approve(toolName, args)) ? 'approveToolCall' : 'declineToolCall';
    result = await agent[decide]({ ...options, runId: result.runId, toolCallId });
  }
}

async function askOpenAiAgent(agent: Foreign, question: Question, importPackage: ImportPackage) {
  const { text, conversation, signal, stream, approve } = question;
  const { run } = await importPackage('@openai/agents');
  const { history } = conversation;
  let start: Foreign = [...history, { role: 'user', content: text }];
  for (;;) {
    const result = await run(agent, start, { stream: true, signal });
    for await (const { data } of result)
      if (data?.type === 'output_text_delta' && result.currentAgent.outputType === 'text') stream(data.delta);
    await result.completed;
    signal.throwIfAborted();
    if (result.interruptions.length === 0) {
      conversation.add(result.history.slice(history.length));
      return result.finalOutput;
    }
    start = result.state;
    for (const call of result.interruptions)
      start[(await approve(call.name, JSON.parse(call.arguments ?? '{}'))) ? 'approve' : 'reject'](call);
  }
}
