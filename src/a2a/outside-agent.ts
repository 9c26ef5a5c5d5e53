// An A2A agent that runs elsewhere, as the handler of one of ours.

import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Artifact,
  CancelTaskRequest,
  GetTaskRequest,
  Message,
  type Part,
  SendMessageRequest,
  type StreamResponse,
  TaskState,
  type TaskStatus,
} from '@a2a-js/sdk';
import type { Client } from '@a2a-js/sdk/client';
import pLimit, { type LimitFunction } from 'p-limit';
import { BoundedMap } from '../base/bounded-map.ts';
import { ConclaveError } from '../base/errors.ts';
import { hostLink } from '../link/host-link.ts';
import { outsideWorkReport } from '../model/agents/reports.ts';
import { connect, explainFailure } from './connection.ts';
import { partOf, payloadOf, textOf } from './parts.ts';

const POLL_MS = 500;
const CANCEL_MS = 5000;
const KEPT_CONVERSATIONS = 10_000;

export interface OutsideAgentOptions {
  /** Sent as a bearer token, and only to the host in the agent's URL. */
  token?: string;
}

/** The part of an `answer` handler's context that is used. */
export interface AskContext {
  signal: AbortSignal;
  conversation?: string;
  stream(text: string): void;
}

/** Where a conversation goes on. `taskId` is set while a task waits for the asker's reply. */
interface RemoteIds {
  contextId?: string;
  taskId?: string;
}

interface RemoteConversation {
  ids: RemoteIds;
  /** Its asks take turns, since each needs the ids that the last one left. */
  inTurn: LimitFunction;
}

/**
 * Makes an `answer` handler that passes each ask to the A2A agent at `url`, with streaming, cancel and
 * conversations. `url` is the agent's base address, or that of its card. The card is read at the first ask.
 *
 * @example
 * agent.answer(answerFrom('https://weather.example', { token: process.env.A2A_TOKEN }));
 */
export function answerFrom(
  url: string,
  { token }: OutsideAgentOptions = {},
): (payload: unknown, context: AskContext) => Promise<unknown> {
  const conversations = new BoundedMap<string, RemoteConversation>(KEPT_CONVERSATIONS);
  let client: Client | undefined;
  hostLink()?.notify(
    outsideWorkReport,
    `It passes asks to the A2A agent at ${url}, whose model calls are not seen.`,
  );

  async function pass(payload: unknown, context: AskContext, conversation: RemoteConversation) {
    const { signal } = context;
    signal.throwIfAborted();
    const task = new RemoteTask(context);
    try {
      client ??= await connect(url, token, signal);
      await task.run(client, payload, conversation.ids);
    } catch (error) {
      // A task that waited for this reply may have been cancelled or lost, and would refuse every later one.
      conversation.ids = { contextId: task.ids.contextId ?? conversation.ids.contextId };
      // The agent may have moved, so its card is read again.
      if (!signal.aborted) client = undefined;
      throw signal.aborted ? error : explainFailure(error, url);
    }
    conversation.ids = task.ids;
    return task.answer(url);
  }

  return (payload, context) => {
    const id = context.conversation;
    const known = id === undefined ? undefined : conversations.get(id);
    const conversation = known ?? { ids: {}, inTurn: pLimit(1) };
    if (id !== undefined) conversations.set(id, conversation);
    return conversation.inTurn(() => pass(payload, context, conversation));
  };
}

/** One message to the outside agent, and all that has come back for it. */
class RemoteTask {
  readonly #context: AskContext;
  readonly #artifacts = new Map<string, Part[]>();
  #contextId?: string;
  #taskId?: string;
  #status?: TaskStatus;
  /** Set by an agent that replies with a message, and makes no task. */
  #reply?: Message;

  constructor(context: AskContext) {
    this.#context = context;
  }

  get ids(): RemoteIds {
    const waits = this.#status?.state === TaskState.TASK_STATE_INPUT_REQUIRED;
    return { contextId: this.#contextId, taskId: waits ? this.#taskId : undefined };
  }

  async run(client: Client, payload: unknown, ids: RemoteIds): Promise<void> {
    const { signal } = this.#context;
    const message = Message.fromJSON({ ...ids, messageId: crypto.randomUUID(), role: 'ROLE_USER' });
    // A call that blocks gives no task id until it ends, and then the task could not be cancelled.
    const request = SendMessageRequest.fromJSON({ configuration: { returnImmediately: true } });
    request.message = { ...message, parts: [partOf(payload)] };
    try {
      for await (const event of client.sendMessageStream(request, { signal })) this.#take(event);
      while (this.#isWorking()) {
        await sleep(POLL_MS, undefined, { signal });
        const value = await client.getTask(GetTaskRequest.fromJSON({ id: this.#taskId }), { signal });
        this.#take({ payload: { $case: 'task', value } });
      }
    } catch (error) {
      if (this.#isWorking()) {
        const cancel = CancelTaskRequest.fromJSON({ id: this.#taskId });
        await client.cancelTask(cancel, { signal: AbortSignal.timeout(CANCEL_MS) }).catch(() => {
          // The task may have just ended, or its server may be what failed.
        });
      }
      throw error;
    }
  }

  /** A question that the agent puts is the answer too, and the conversation's next ask replies to it. */
  answer(url: string): unknown {
    if (this.#reply) return payloadOf(this.#reply.parts, '\n');
    const { state = TaskState.TASK_STATE_UNSPECIFIED, message } = this.#status ?? {};
    const said = message?.parts ?? [];
    if (state === TaskState.TASK_STATE_INPUT_REQUIRED) return payloadOf(said, '\n');
    if (state !== TaskState.TASK_STATE_COMPLETED) {
      const ending = TaskState[state].replace('TASK_STATE_', '').replace('_', ' ').toLowerCase();
      const reason = said.map(textOf).join(' ');
      throw new ConclaveError('a2a_task_failed', `The task at ${url} ended as "${ending}". ${reason}`.trim());
    }
    const made = [...this.#artifacts.values()].map((parts) => partOf(payloadOf(parts, '')));
    return payloadOf(made.length > 0 ? made : said, '\n');
  }

  #isWorking(): boolean {
    const state = this.#status?.state;
    return state === TaskState.TASK_STATE_SUBMITTED || state === TaskState.TASK_STATE_WORKING;
  }

  #take({ payload }: StreamResponse): void {
    if (!payload) return;
    this.#contextId = payload.value.contextId || this.#contextId;
    if (payload.$case === 'message') this.#reply = payload.value;
    else if (payload.$case === 'statusUpdate') this.#status = payload.value.status;
    else if (payload.$case === 'artifactUpdate') this.#add(payload.value.artifact, payload.value.append);
    else {
      this.#taskId = payload.value.id;
      this.#status = payload.value.status;
      for (const { artifactId, parts } of payload.value.artifacts) this.#artifacts.set(artifactId, parts);
    }
  }

  #add(artifact: Artifact | undefined, append: boolean): void {
    if (!artifact) return;
    const { artifactId, parts } = artifact;
    const before = this.#artifacts.get(artifactId);
    if (append && before) before.push(...parts);
    else this.#artifacts.set(artifactId, [...parts]);
    // Text that replaces what was streamed cannot be streamed too. The answer has it.
    const text = append || !before ? parts.map(textOf).join('') : '';
    if (text) this.#context.stream(text);
  }
}
