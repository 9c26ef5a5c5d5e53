import { z } from 'zod';
import type { Channel } from '../../link/channel.ts';
import { ApprovalQuestion } from '../../model/approvals.ts';
import { cancelRequest } from '../../model/engine/runs.ts';
import { topic } from '../../model/topic.ts';
import type { ActivityEvent, Runner } from './activity.ts';
import type { DeploymentLoom } from './loom.ts';

const activityReport = topic('shared.activity', z.custom<ActivityEvent>());
const storedReport = topic('shared.stored', z.null());
const Question = z.object({ request: ApprovalQuestion, agent: z.string() });
const questionRequest = topic<z.infer<typeof Question>, boolean>('shared.question', Question);

/**
 * Shows a command's runs live in the workspace's app, while that is open. The command stores its turns itself, so
 * it loses nothing when the app comes or goes.
 */
export class SharedLoom {
  readonly #loom: DeploymentLoom;
  readonly #connect: () => Promise<Channel | undefined>;
  /** Reports wait in this chain while the app is being looked for, which keeps them in order. */
  #app: Promise<Channel | undefined> = Promise.resolve(undefined);

  /** `connect` gives a link to the running app, if there is one. It is tried as each run begins. */
  constructor(loom: DeploymentLoom, connect: () => Promise<Channel | undefined>) {
    this.#loom = loom;
    this.#connect = connect;
    loom.activity.events.add((event) => {
      if (event.type === 'begin') this.#app = this.#app.then((app) => app ?? this.#open());
      void this.#app.then((app) => app?.notify(activityReport, event));
    });
    loom.stored.add(() => void this.#app.then((app) => app?.notify(storedReport, null)));
  }

  /** Puts a question to the user in the app. Undefined when no app is open. */
  async ask(request: ApprovalQuestion, agent: string, onAsked: () => void): Promise<boolean | undefined> {
    const app = await this.#app;
    if (app) onAsked();
    return app?.call(questionRequest, { request, agent });
  }

  async close(): Promise<void> {
    (await this.#app)?.close();
  }

  async #open(): Promise<Channel | undefined> {
    const app = await this.#connect().catch(() => undefined);
    app?.handle(cancelRequest, (id) => this.#loom.activity.cancel(id).then(() => true));
    void app?.closed.then(() => {
      this.#app = Promise.resolve(undefined);
    });
    return app;
  }
}

/** The app's end of a `SharedLoom`: it shows the command's runs among its own. */
export function followSharedLoom(channel: Channel, { activity, stored }: DeploymentLoom): void {
  const runners = new Map<string, Runner>();
  function runnerOf(agent: string): Runner {
    const runner = runners.get(agent) ?? { agent, cancel: (id: string) => channel.call(cancelRequest, id) };
    runners.set(agent, runner);
    return runner;
  }

  channel.handle(storedReport, () => stored.emit());
  channel.handle(questionRequest, ({ request, agent }) => activity.ask(request, runnerOf(agent)));
  channel.handle(activityReport, (event) => {
    if (event.type === 'begin') activity.begin(event.run, runnerOf(event.run.agent));
    else if (event.type === 'live') activity.hear(event.event);
    else if (event.type === 'reply_stored') activity.dropDraft(event.entityId);
    else activity.finish(event.entityId);
  });
  void channel.closed.then(() => {
    for (const runner of runners.values()) {
      activity.approvals.withdraw((_, asker) => asker === runner);
      for (const run of activity.runsOf(runner)) activity.finish(run.entityId);
    }
  });
}
