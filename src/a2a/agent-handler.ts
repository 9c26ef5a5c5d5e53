// One agent that answers asks, as the SDK's server sees it. Each message is a task, and each task is one ask.

import {
  AgentCard,
  Message,
  type SendMessageRequest,
  type StreamResponse,
  type SubscribeToTaskRequest,
  Task,
  TaskState,
  type TaskStatus,
} from '@a2a-js/sdk';
import {
  ContentTypeNotSupportedError,
  RequestMalformedError,
  TaskNotFoundError,
  UnsupportedOperationError,
} from '@a2a-js/sdk/errors';
import {
  AgentEvent,
  type AgentExecutor,
  DefaultRequestHandler,
  type ExecutionEventBus,
  type RequestContext,
  type ServerCallContext,
} from '@a2a-js/sdk/server';
import { errorInfo } from '../base/errors.ts';
import { version } from '../base/node/version.ts';
import type { AskOptions } from '../model/asking/asker.ts';
import { DATA, isFile, partOf, payloadOf, TEXT } from './parts.ts';
import { RecentTasks } from './task-store.ts';

/** A2A has no deadline of its own. This one leaves a person time to answer an approval. */
const TASK_TIMEOUT_MS = 3_600_000;

export type AskAgent = (
  payload: unknown,
  options: AskOptions,
) => { request: string; answer: Promise<unknown> };

export function cardOf(name: string, description: string | undefined, url: string): AgentCard {
  const about = description || `The agent ${name}, served by Conclave.`;
  return AgentCard.fromJSON({
    name,
    description: about,
    version,
    supportedInterfaces: [{ url, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
    capabilities: { streaming: true, pushNotifications: false },
    securitySchemes: { token: { httpAuthSecurityScheme: { scheme: 'Bearer' } } },
    securityRequirements: [{ schemes: { token: { list: [] } } }],
    defaultInputModes: [TEXT, DATA],
    defaultOutputModes: [TEXT, DATA],
    skills: [{ id: 'answer', name, description: about, tags: ['answer'] }],
  });
}

/** The SDK prints the stack of any error that a stream throws, so a client's mistake is refused before there is one. */
export class AgentHandler extends DefaultRequestHandler {
  readonly #tasks: RecentTasks;

  constructor(card: AgentCard, ask: AskAgent) {
    const tasks = new RecentTasks();
    super(card, tasks, new AskExecutor(ask));
    this.#tasks = tasks;
  }

  override async sendMessage(
    request: SendMessageRequest,
    context: ServerCallContext,
  ): Promise<Message | Task> {
    this.#check(request);
    return super.sendMessage(request, context);
  }

  override sendMessageStream(
    request: SendMessageRequest,
    context: ServerCallContext,
  ): AsyncGenerator<StreamResponse, void> {
    this.#check(request);
    return super.sendMessageStream(request, context);
  }

  override resubscribe(
    request: SubscribeToTaskRequest,
    context: ServerCallContext,
  ): AsyncGenerator<StreamResponse, void> {
    this.#requireWorking(request.id);
    return super.resubscribe(request, context);
  }

  #requireWorking(taskId: string): void {
    if (!taskId) throw new RequestMalformedError("The task's id is missing.");
    const state = this.#tasks.stateOf(taskId);
    if (!state) throw new TaskNotFoundError(`There is no task ${taskId}.`);
    if (state === 'ended') throw new UnsupportedOperationError(`The task ${taskId} has ended.`);
  }

  /** What an executor throws becomes a failed task, so a request that can make no task is refused here. */
  #check({ message }: SendMessageRequest): void {
    if (!message?.parts.length || message.parts.some(({ content }) => !content))
      throw new RequestMalformedError('A message needs parts, each with text or data.');
    if (!message.messageId) throw new RequestMalformedError('A message needs a messageId.');
    if (message.parts.some(isFile))
      throw new ContentTypeNotSupportedError('This agent takes text and data, but no files.');
    if (message.taskId) {
      this.#requireWorking(message.taskId);
      throw new UnsupportedOperationError(
        'A task that is working takes no further message. Send it with the same contextId, and no taskId.',
      );
    }
  }
}

class AskExecutor implements AgentExecutor {
  readonly #ask: AskAgent;
  readonly #working = new Map<string, AbortController>();

  constructor(ask: AskAgent) {
    this.#ask = ask;
  }

  async execute({ taskId, contextId, userMessage }: RequestContext, bus: ExecutionEventBus): Promise<void> {
    const ids = { taskId, contextId, metadata: undefined };
    const cancel = new AbortController();
    let begun = false;
    // Pieces of text are appended to one artifact. The answer then replaces them, since it may differ from them.
    const publish = (payload: unknown, lastChunk: boolean) => {
      const artifact = {
        artifactId: 'answer',
        name: 'answer',
        description: '',
        metadata: undefined,
        extensions: [],
      };
      const append = begun && !lastChunk;
      begun = true;
      bus.publish(
        AgentEvent.artifactUpdate({
          ...ids,
          artifact: { ...artifact, parts: [partOf(payload)] },
          append,
          lastChunk,
        }),
      );
    };
    const end = (status: TaskStatus) => bus.publish(AgentEvent.statusUpdate({ ...ids, status }));

    const { request, answer } = this.#ask(payloadOf(userMessage.parts, '\n'), {
      signal: cancel.signal,
      conversation: contextId,
      timeoutMs: TASK_TIMEOUT_MS,
      onText: (text) => publish(text, false),
    });
    this.#working.set(taskId, cancel);
    const task = Task.fromJSON({ id: taskId, contextId, metadata: { request } });
    bus.publish(
      AgentEvent.task({ ...task, history: [userMessage], status: statusOf(TaskState.TASK_STATE_WORKING) }),
    );
    try {
      publish(await answer, true);
      end(statusOf(TaskState.TASK_STATE_COMPLETED));
    } catch (error) {
      const { code, message } = errorInfo(error);
      const reply = {
        ...ids,
        messageId: crypto.randomUUID(),
        role: 'ROLE_AGENT',
        parts: [{ text: message }],
      };
      const state = cancel.signal.aborted ? TaskState.TASK_STATE_CANCELED : TaskState.TASK_STATE_FAILED;
      end(statusOf(state, Message.fromJSON({ ...reply, metadata: { code } })));
    } finally {
      this.#working.delete(taskId);
    }
  }

  async cancelTask(taskId: string): Promise<void> {
    this.#working.get(taskId)?.abort();
  }
}

function statusOf(state: TaskState, message?: Message): TaskStatus {
  return { state, message, timestamp: new Date().toISOString() };
}
