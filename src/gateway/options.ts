import type { LookupFunction } from 'node:net';
import type { SourceFile } from '../base/node/source-files.ts';
import type { AdmittedCall, CallUsage, PlannedCall } from '../model/budget/calls.ts';
import type { LiveEvent } from '../model/engine/runs.ts';
import type { ProcessEnv, Provider } from '../model/llm/providers.ts';
import type { Entry } from '../model/loom/entries.ts';
import type { LiveRun } from '../model/loom/threads.ts';
import type { Attachments } from '../store/loom/index.ts';
import type { RemoteStore } from '../store/remote.ts';
import type { CallOutcome, ModelCall } from './recording/model-call.ts';
import type { Replayer } from './replay/replayer.ts';
import type { Target } from './routing/forward.ts';
import type { Network } from './routing/network.ts';
import type { GatewayRoute } from './routing/routes.ts';

/** An agent whose model calls pass through the gateway. */
export interface Caller {
  /** The instance, under whose name its threads are kept. */
  name: string;
  agent: string;
  /** Set for a strand with variables of its own, which needs addresses apart from its agent's. */
  strand?: string;
  /** Its environment as it was before the gateway's variables went into it. */
  env: ProcessEnv;
  /** Its working folder, from which the paths in its environment start. */
  folder?: string;
  /** Its code and `.env` files, which may hold addresses that its environment does not show. */
  files?: SourceFile[];
  /** Saves what its process has been given so far, for a rerun, and gives that record's id. */
  saveLaunch?(): string | undefined;
}

/** What one of the gateway's addresses stands for. */
export interface Admission {
  caller: Caller;
  route: GatewayRoute;
  /** The gateway's origin with this address's token, which takes the place of the route's origin. */
  address: string;
  /** Whether the placeholder key asks for the default provider here. */
  borrows: boolean;
}

/** What the gateway needs of a loom. */
export interface GatewayLoom {
  store: { loom: RemoteStore['loom'] };
  /** Prices, masks and stores entries. */
  journal: {
    append(entries: Entry[], attachments?: Omit<Attachments, 'exact'>): Promise<void>;
    addSpans: RemoteStore['spans']['add'];
    linkSpan: RemoteStore['spans']['link'];
    cutSpans: RemoteStore['spans']['cut'];
  };
  /** Shows a call while it is in flight, and lets the user cancel it. */
  activity: {
    begin(run: Omit<LiveRun, 'agent'>, runner: { agent: string; cancel(): Promise<unknown> }): void;
    hear(event: LiveEvent): void;
    finish(entityId: string): void;
  };
}

/** A model call, with all that it takes to send it on. */
export interface InterceptedCall {
  call: ModelCall;
  target: Target;
  network: Network;
  /** Aborted when the agent leaves. */
  signal: AbortSignal;
}

export interface GatewayOptions {
  providers: {
    /** The default provider, which is lent to an agent that has none of its own. */
    preferred(): Provider | undefined;
    defaultModel(): string | undefined;
    records(agent: string): boolean;
  };
  secrets: { mask(text: string): string };
  /** Called for each recorded call and never before the first, so that it may open the store only then. */
  loom(): Promise<GatewayLoom>;
  /** Holds the calls that reach a provider to the workspace's daily caps. */
  meter?: {
    routes(caller: Caller, recorded: boolean): boolean;
    admit(caller: Caller, call: PlannedCall | undefined, signal: AbortSignal): Promise<AdmittedCall>;
    count(
      spender: Pick<Caller, 'agent'>,
      call: PlannedCall,
      used: CallUsage | undefined,
      at: number,
    ): Promise<void>;
  };
  /** Answers the calls from a recording. */
  replayer?: Replayer;
  /** Answers every model call in place of the recording and the provider. A rerun decides between the two. */
  answer?(call: InterceptedCall): Promise<CallOutcome>;
  /** The token with which programs that were not started here send spans, once the workspace has one. */
  outsideToken?(): string | undefined;
  /** Finds a host's address in place of the system, so that a test dials no provider. */
  lookup?: LookupFunction;
}
