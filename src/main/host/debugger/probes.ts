import { z } from 'zod';
import { Listeners } from '../../../base/node/feed.ts';
import type { LinkedRun } from '../../../deployment/agent-run.ts';
import { AgentBreakpoint, type DebuggerStatus } from '../../../model/debugger/activity.ts';
import type { Trace } from '../../../model/debugger/trace.ts';
import type { SettingsSection } from '../../../workspace/settings.ts';
import { resetMarks } from './backlog-watch.ts';
import type { DebuggerContext } from './context.ts';
import { Probe } from './probe.ts';

const DebuggerSettings = z.object({
  tracing: z.boolean().default(true),
  breakpoints: z.array(AgentBreakpoint).default([]),
});
type DebuggerSettings = z.infer<typeof DebuggerSettings>;

/** Keeps a probe in every running agent, and holds the settings that the probes follow. */
export class Probes {
  readonly settings: SettingsSection<DebuggerSettings>;
  /** Emits the name of the agent that changed, or nothing when the settings did. */
  readonly changed = new Listeners<[agent?: string]>();
  /** When tracing was last turned on, or 0 if it has been on since the host started. Infinite while it is off. */
  tracedSince: number;
  /** Emits the traces that an agent has just reported, unmasked, so that they must not be shown or stored. */
  readonly traced = new Listeners<[agent: string, traces: Trace[]]>();
  readonly #probes = new Map<string, Probe>();

  constructor(context: DebuggerContext) {
    resetMarks(context);
    this.settings = context.settings.section('debugger', DebuggerSettings);
    this.tracedSince = this.settings.get().tracing ? 0 : Infinity;
    this.settings.onChange(() => {
      this.tracedSince = this.settings.get().tracing ? Math.min(this.tracedSince, Date.now()) : Infinity;
      for (const probe of this.#probes.values()) probe.sendSettings();
      this.changed.emit();
    });
    context.agents.onRun((run) => {
      if (run.offRelay) return;
      this.#attach(context, run);
    });
  }

  get(agent: string): Probe | undefined {
    return this.#probes.get(agent);
  }

  /** Asks each agent how many messages it has yet to start on. By then it has sent its traces of all the others. */
  async waiting(): Promise<Map<string, number>> {
    const asked = [...this.#probes].map(
      async ([name, { backlog }]) => [name, await backlog.waitingNow()] as const,
    );
    return new Map(await Promise.all(asked));
  }

  async flush(): Promise<void> {
    await Promise.all([...this.#probes.values()].map((probe) => probe.flush()));
  }

  status(): DebuggerStatus {
    const probes = [...this.#probes];
    return {
      ...this.settings.get(),
      paused: probes.flatMap(([, probe]) => probe.paused() ?? []),
      sampled: probes.filter(([, probe]) => probe.activity.isSampled(Date.now())).map(([name]) => name),
    };
  }

  #attach(context: DebuggerContext, run: LinkedRun): void {
    const { name } = run;
    // No report says that an agent is no longer busy or sampled, so a timer checks.
    const calm = setTimeout(() => this.changed.emit(name), 2100).unref();
    const probe = new Probe(context, run, {
      settings: () => {
        const { tracing, breakpoints } = this.settings.get();
        return {
          tracing,
          breakpoints: breakpoints.filter(({ agent, enabled }) => enabled && agent === name),
        };
      },
      onChange: () => {
        calm.refresh();
        this.changed.emit(name);
      },
      onTraces: (traces) => this.traced.emit(name, traces),
      onStored: () => this.changed.emit(name),
    });
    this.#probes.set(name, probe);
    void probe.finished.then(() => {
      clearTimeout(calm);
      if (this.#probes.get(name) === probe) this.#probes.delete(name);
      this.changed.emit(name);
    });
  }
}
