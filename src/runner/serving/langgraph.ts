import { randomUUID } from 'node:crypto';
import { ConclaveError } from '../../base/errors.ts';
import { isRecord } from '../../base/json.ts';
import type { Question } from './conversations.ts';
import type { Foreign, ImportPackage } from './frameworks.ts';

/** What the last ask left: the state but for its messages, and the graph whose checkpointer has its `interrupt()`. */
interface Carried {
  values?: object;
  interrupted?: Foreign;
}

/** A graph with a checkpointer keeps its own history. Any other gets a new one for each exchange. */
export async function askGraph(served: Foreign, question: Question, importPackage: ImportPackage) {
  const { conversation, payload } = question;
  const { Command, MemorySaver } = await importPackage('@langchain/langgraph');
  const { values: carried, interrupted } = (conversation.state ?? {}) as Carried;
  const { history } = conversation;
  const remembers = typeof served.checkpointer === 'object';
  // The graph itself says whether it waits: it may have gone on and failed, or have waited through a restart.
  const stored = remembers ? served : interrupted;
  const snapshot = await stored?.getState({ configurable: { thread_id: conversation.id } });
  const paused = snapshot?.tasks.some((task: Foreign) => task.interrupts.length > 0) ? stored : undefined;
  // `interrupt()` needs a checkpointer. It is dropped with the exchange, so old checkpoints do not pile up.
  const graph =
    paused ??
    (remembers ? served : Object.assign(served.withConfig({}), { checkpointer: new MemorySaver() }));
  let start = paused ? new Command({ resume: payload }) : inputOf(graph, question);
  if (!paused && !remembers && Array.isArray(start.messages))
    start = { ...carried, ...start, messages: [...history, ...start.messages] };

  const { state, interrupts } = await run(graph, start, question);
  if (interrupts.length > 0) {
    conversation.state = { values: carried, interrupted: graph };
    return interrupts[0].value;
  }
  const { messages, structuredResponse, ...values } = state;
  conversation.state = { values };
  if (!messages?.length) return state;
  if (!remembers) {
    // The graph may have trimmed or summarised its own history.
    const isKept = history.every((each: Foreign, index) => each.id === messages[index]?.id);
    if (!isKept) conversation.clear();
    conversation.add(messages.slice(isKept ? history.length : 0));
  }
  return structuredResponse ?? messages.at(-1).text ?? messages.at(-1).content;
}

async function run(graph: Foreign, start: unknown, { conversation, signal, stream }: Question) {
  const events = await graph.stream(start, {
    configurable: { thread_id: conversation.id },
    streamMode: ['messages', 'values', 'updates'],
    subgraphs: true,
    signal,
  });
  let state: Foreign = {};
  const interrupts: Foreign[] = [];
  for await (const [namespace, mode, data] of events) {
    if (mode === 'messages' && data[0].type === 'ai') stream(data[0].text);
    else if (mode === 'values' && namespace.length === 0) state = data;
    else if (mode === 'updates' && namespace.length === 0) interrupts.push(...(data.__interrupt__ ?? []));
  }
  return { state, interrupts };
}

/** An object is the graph's input as it is. Text is the user's message, or fills the input's first field. */
function inputOf(graph: Foreign, { payload, text }: Question): Foreign {
  if (isRecord(payload)) return payload;
  const fields = Object.keys(graph.builder?._inputDefinition ?? graph.builder?.channels ?? {});
  if (fields.includes('messages')) return { messages: [{ role: 'user', content: text, id: randomUUID() }] };
  if (fields[0]) return { [fields[0]]: text };
  throw new ConclaveError('bad_payload', 'This graph takes a JSON object, not text.');
}
