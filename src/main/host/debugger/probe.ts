import { mapStrings } from '../../../base/map-strings.ts';
import type { LinkedRun } from '../../../deployment/agent-run.ts';
import type { AgentShape } from '../../../model/agents/shape.ts';
import type { PausedAgent } from '../../../model/debugger/activity.ts';
import {
  breakRequest,
  type DebugCommand,
  type DebugSettings,
  debugCommand,
  debugRequest,
  debugUpdate,
  type PauseState,
  pauseReport,
  type RawMessage,
  type TraceBatch,
  traceReport,
} from '../../../model/debugger/trace.ts';
import { compileFilter } from '../../../model/messages/filter.ts';
import { INJECTED_SENDER } from '../../../model/messages/message.ts';
import { previewOf } from '../../../model/messages/payload.ts';
import { INJECTED_ADDRESS } from '../../../relay/hub.ts';
import { BacklogWatch } from './backlog-watch.ts';
import type { DebuggerContext } from './context.ts';
import { LiveActivity } from './live-activity.ts';

/** With more than this waiting for the store, traces are dropped and counted, so that memory stays level. */
const MOST_UNSTORED = 2000;
const SHOWN_STATES = 4;

interface Owner {
  settings(): DebugSettings;
  onChange(): void;
  onTraces(traces: TraceBatch['traces']): void;
  /** Traces have reached the store. */
  onStored(): void;
}

/** The host's end of the debugger in one agent's process. */
export class Probe {
  readonly activity = new LiveActivity();
  readonly backlog: BacklogWatch;
  shape?: AgentShape;
  pause?: PauseState;
  /** Settles once the run is over and all its traces are stored. */
  readonly finished: Promise<void>;

  readonly #context: DebuggerContext;
  readonly #run: LinkedRun;
  readonly #owner: Owner;
  #storing: Promise<unknown> = Promise.resolve();
  #storedRun?: number;
  #unstored = 0;
  #shown = '';

  constructor(context: DebuggerContext, run: LinkedRun, owner: Owner) {
    this.#context = context;
    this.#run = run;
    this.#owner = owner;
    const { channel } = run;
    this.backlog = new BacklogWatch(context, run);
    channel.handle(debugRequest, () => ({ ...owner.settings(), markFile: this.backlog.markFile }));
    channel.handle(traceReport, (batch) => {
      owner.onTraces(batch.traces);
      this.#record(this.#masked(batch));
    });
    channel.handle(breakRequest, (message) => this.#breakpointFor(message));
    channel.handle(pauseReport, (state) => {
      this.pause = state.paused ? this.#masked(state) : undefined;
      this.#changed();
    });
    run.onShape((shape) => {
      this.shape = this.#masked(shape);
    });
    run.onPhase((phase) => {
      this.#endStoredRun();
      if (phase.type === 'connected') this.#beginStoredRun(phase.address);
    });
    this.finished = run.ended.then(async () => {
      this.#endStoredRun();
      await this.#storing;
    });
  }

  /** Resolves once all that the agent has reported is in the store. */
  async flush(): Promise<void> {
    await this.#storing;
  }

  sendSettings(): void {
    this.#run.channel.notify(debugUpdate, this.#owner.settings());
  }

  async command(command: DebugCommand): Promise<void> {
    await this.#run.channel.call(debugCommand, command);
  }

  paused(): PausedAgent | undefined {
    if (!this.pause) return undefined;
    const { breakpoint, held, waiting } = this.pause;
    const next = this.pause.next.map(({ from, content }) => ({
      sender: this.#senderOf(from),
      preview: previewOf(content),
    }));
    return { agent: this.#run.name, breakpoint, held, waiting, next };
  }

  #record(batch: TraceBatch): void {
    if (this.#unstored > MOST_UNSTORED)
      batch = { ...batch, traces: [], untraced: batch.untraced + batch.traces.length };
    const at = Date.now();
    this.activity.add(batch, at);
    this.#changed();
    if (batch.traces.length + batch.states.length + batch.untraced === 0) return;
    const weight = batch.traces.length + 1;
    this.#unstored += weight;
    this.#store(async ({ traces }) => {
      this.#unstored -= weight;
      await this.#context.traffic.flush();
      if (this.#storedRun !== undefined) await traces.append(this.#storedRun, batch, at);
    });
  }

  #beginStoredRun(address: string): void {
    const { name: agent } = this.#run;
    const start = { agent, address, at: Date.now(), shape: this.shape ?? { name: agent, strands: [] } };
    const states = this.activity.states();
    this.#store(async ({ traces }) => {
      this.#storedRun = await traces.beginRun(start);
      await traces.append(this.#storedRun, { traces: [], counts: [], untraced: 0, states }, start.at);
    });
  }

  #endStoredRun(): void {
    const [at, counts] = [Date.now(), this.activity.counts()];
    this.#store(async ({ traces }) => {
      const run = this.#storedRun;
      this.#storedRun = undefined;
      if (run !== undefined) await traces.endRun(run, at, counts);
    });
  }

  /** Stores traces in order, one write at a time. The recorder reports a full disk, which must not stop the agent. */
  #store(write: (store: DebuggerContext['store']) => Promise<void>): void {
    this.#storing = this.#storing.then(() => write(this.#context.store)).then(this.#owner.onStored, () => {});
  }

  #breakpointFor({ from, content }: RawMessage): string | null {
    const handling = from === INJECTED_ADDRESS ? ['injected' as const] : undefined;
    const message = { address: from ?? '', sender: this.#senderOf(from), content, handling };
    const { breakpoints } = this.#owner.settings();
    return (
      breakpoints.find((each) => each.type === 'message' && compileFilter(each.filter)(message))?.id ?? null
    );
  }

  #senderOf(address: string | null): string {
    if (address === INJECTED_ADDRESS) return INJECTED_SENDER;
    return address === null ? 'relay' : (this.#context.traffic.nameOf(address) ?? address);
  }

  #masked<T>(report: T): T {
    const { secrets } = this.#context;
    return secrets.values().length === 0 ? report : mapStrings(report, secrets.mask);
  }

  #changed(): void {
    const row = {
      states: this.activity.stateNames().slice(0, SHOWN_STATES),
      paused: this.pause !== undefined,
    };
    const shown = JSON.stringify(row);
    if (shown !== this.#shown) this.#run.setActivity(row);
    this.#shown = shown;
    this.#owner.onChange();
  }
}
