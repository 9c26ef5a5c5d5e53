import { type ListTasksRequest, type ListTasksResponse, type Part, type Task, TaskState } from '@a2a-js/sdk';
import { InMemoryTaskStore, type ServerCallContext, type TaskStore } from '@a2a-js/sdk/server';
import { BoundedMap } from '../base/bounded-map.ts';
import { partOf, textOf } from './parts.ts';

const KEPT_TASKS = 1000;

/** Keeps every task that is working, and the latest that have ended. The SDK's own store never forgets one. */
export class RecentTasks implements TaskStore {
  readonly #working = new Map<string, Task>();
  readonly #ended = new BoundedMap<string, Task>(KEPT_TASKS);

  stateOf(id: string): 'working' | 'ended' | undefined {
    return this.#ended.has(id) ? 'ended' : this.#working.has(id) ? 'working' : undefined;
  }

  async load(id: string): Promise<Task | undefined> {
    return structuredClone(this.#ended.get(id) ?? this.#working.get(id));
  }

  async save(task: Task): Promise<void> {
    // The task is copied at each streamed piece, so with a part for each piece a long answer would take quadratic time.
    const artifacts = task.artifacts.map((artifact) => ({ ...artifact, parts: joinText(artifact.parts) }));
    const isWorking = task.status?.state === TaskState.TASK_STATE_WORKING;
    this.#working.delete(task.id);
    (isWorking ? this.#working : this.#ended).set(task.id, structuredClone({ ...task, artifacts }));
  }

  /** The SDK's store does the filtering and paging. */
  async list(request: ListTasksRequest, context: ServerCallContext): Promise<ListTasksResponse> {
    const all = new InMemoryTaskStore();
    for (const task of [...this.#working.values(), ...this.#ended.values()]) await all.save(task, context);
    return all.list(request, context);
  }
}

/** An answer has several parts only while its text is streamed. */
const joinText = (parts: Part[]): Part[] => (parts.length > 1 ? [partOf(parts.map(textOf).join(''))] : parts);
