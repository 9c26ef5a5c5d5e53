import type { Action, ArrowStyle, TriggerTree } from '../../model/agents/shape.ts';
import type { AskOptions } from '../../model/asking/asker.ts';
import type { Message } from '../../protocol/decode.ts';
import type { Proposals } from '../../protocol/flow.ts';
import type { RunOptions } from '../config.ts';
import type { Logger } from '../log.ts';
import type { FlowEvent } from './events.ts';

type Awaitable<T> = T | Promise<T>;
// biome-ignore lint/suspicious/noConfusingVoidType: a handler with no return statement returns nothing
type Nothing = null | undefined | void;

/** Any Standard Schema, such as zod's. */
export interface Schema<Output = unknown> {
  readonly '~standard': {
    readonly validate: (value: unknown) => Awaitable<SchemaResult<Output>>;
  };
}
type SchemaResult<Output> =
  | { readonly value: Output; readonly issues?: undefined }
  | {
      readonly issues: readonly { message: string; path?: readonly (PropertyKey | { key: PropertyKey })[] }[];
    };

/** A peer's message, or a bare line of text, which is how a relay sends its own warnings. */
export type Incoming = Message | (string & { remote_addr?: undefined; content?: undefined });

/**
 * Asks another agent, and resolves with its answer. Rejects with a `ConclaveError`: the answerer's own, or
 * `no_answerer`, `answerer_gone`, `bad_payload`, `timeout` or `cancelled`.
 */
export type Ask = <Answer = unknown>(
  agent: string,
  payload?: unknown,
  options?: AskOptions,
) => Promise<Answer>;

/** The last argument of every handler. What it asks or sends is part of the request that caused the call. */
export interface Context {
  readonly log: Logger;
  /** Aborts when the agent begins to stop. Pass it to anything that waits. */
  readonly signal: AbortSignal;
  readonly ask: Ask;
  /** Sends a plain message, through the send hooks. */
  send(payload: unknown): Promise<void>;
  /** Resolves to whether the user allows `action`. They are shown `details`. */
  approve(action: string, details?: unknown): Promise<boolean>;
}

/** The last argument of an `answer` handler. */
export interface AnswerContext extends Context {
  /** Aborts when the asker cancels, times out or leaves, and when the agent stops before it has answered. */
  readonly signal: AbortSignal;
  /** The id that all of one outside request shares. */
  readonly request: string;
  /** The asker's id for the conversation that this ask continues. */
  readonly conversation: string | undefined;
  /** The name that the asker gives itself. */
  readonly from: string | undefined;
  /** Sends the asker a piece of text ahead of the answer. */
  stream(text: string): void;
}

/** Lower runs first: `[] < -1 < [0, 9] < 1 < [1, 0]`. The default is `[]`. */
export type Priority = number | readonly number[];

export interface FlowOptions {
  /** A list of names, a tree of them, or the path of a file. Defaults to the TRIGGERS file beside the agent. */
  triggers?: readonly string[] | TriggerTree | string;
  /** The schema of each trigger's event data. It types `move`, `stay`, `test` and senders, and is checked. */
  data?: Readonly<Record<string, Schema>>;
  /** Defaults to the one style that reads `A --> B` and `A --[f]--> B`. */
  styles?: readonly ArrowStyle[];
}

export interface AgentOptions<Flow extends FlowOptions | boolean = FlowOptions | boolean> {
  name: string;
  /** With a flow, routes select receivers by state. Without one, every receiver gets every message. */
  flow?: Flow;
}

type NamesIn<Tree> = Tree extends object
  ? { [Name in keyof Tree & string]: Name | NamesIn<Tree[Name]> }[keyof Tree & string]
  : never;
type TriggerName<Flow> = Flow extends { triggers: infer Given }
  ? Given extends readonly string[]
    ? Given[number]
    : Given extends string
      ? string
      : NamesIn<Given>
  : string;

/** Each trigger's name, with the type of its event data. */
export type EventsOf<Flow> = {
  [Name in TriggerName<Flow>]: Flow extends { data: Record<Name, Schema<infer Data>> } ? Data : unknown;
};

type AnyEvent<Events> = { [Name in keyof Events & string]: FlowEvent<Name, Events[Name]> }[keyof Events &
  string];
type Receiver<Input, Events> = (message: Input, context: Context) => Awaitable<AnyEvent<Events> | Nothing>;
type Hook<Input> = (payload: Input, context: Context) => unknown;

export interface GeneOptions {
  /** Names the gene in the app and in logs. Defaults to the handler's own name. */
  name?: string;
}

export interface ReceiveOptions extends GeneOptions {
  priority?: Priority;
}

export interface AnswerOptions extends GeneOptions {
  /** How many asks it works on at once. The rest wait. Defaults to the config's `concurrency_limit`, 50. */
  concurrency?: number;
}

export interface SendOptions<Trigger = string> extends GeneOptions {
  /** The sender returns a list, and each item is sent. */
  multi?: boolean;
  /** Runs every so many seconds. */
  every?: number;
  /** Pauses a timed sender while false. */
  runWhile?: boolean | (() => Awaitable<boolean>);
  /** With either filter the sender is reactive: it runs after a receiver's event that passes both. */
  onActions?: readonly Action[];
  onTriggers?: readonly Trigger[];
}

export interface DataOptions<Data = unknown> {
  /** Calls the sender once for each event, with the event's data. */
  useData: true;
  /** `snapshot` hands over a deep copy, made once the state is committed. Defaults to `live`. */
  dataMode?: 'live' | 'snapshot';
  whenData?: (data: Data) => boolean;
}

type StateList = string | readonly string[];
/** A state, a list of them, or either for each key, such as each peer. */
export type Upload =
  StateList | Readonly<Record<string, StateList>> | ReadonlyMap<string, StateList> | Nothing;

export interface Agent<Events = Record<string, unknown>> {
  readonly name: string;
  readonly log: Logger;

  /** Handles messages. With a `schema`, only those whose content fits it. */
  receive(route: string, handler: Receiver<Incoming, Events>): void;
  receive<Content>(
    route: string,
    options: ReceiveOptions & { schema: Schema<Content> },
    handler: Receiver<Message<Content>, Events>,
  ): void;
  receive(route: string, options: ReceiveOptions, handler: Receiver<Incoming, Events>): void;

  /** Sends what the handler returns, unless that is null or undefined. With no options it runs in a loop. */
  send(route: string, handler: (context: Context) => unknown): void;
  send<Trigger extends keyof Events & string = keyof Events & string>(
    route: string,
    options: SendOptions<Trigger> & DataOptions<Events[NoInfer<Trigger>]>,
    handler: (data: Events[Trigger], context: Context) => unknown,
  ): void;
  send(
    route: string,
    options: SendOptions<keyof Events & string> & { useData?: false },
    handler: (context: Context) => unknown,
  ): void;

  /**
   * Passes on, replaces or drops each payload. Returning null or undefined drops it, and so does throwing or
   * not fitting the `schema`.
   */
  hook(direction: 'receive', handler: Hook<Incoming>): void;
  hook(direction: 'send', handler: Hook<unknown>): void;
  hook<Content>(
    direction: 'receive',
    options: ReceiveOptions & { schema: Schema<Content> },
    handler: Hook<Message<Content>>,
  ): void;
  hook<Payload>(
    direction: 'send',
    options: ReceiveOptions & { schema: Schema<Payload> },
    handler: Hook<Payload>,
  ): void;
  hook(direction: 'receive', options: ReceiveOptions, handler: Hook<Incoming>): void;
  hook(direction: 'send', options: ReceiveOptions, handler: Hook<unknown>): void;

  /**
   * Answers other agents' asks with what the handler returns, or with the error that it throws. It needs no flow.
   * With a `schema`, it takes only the payloads that fit.
   */
  answer(handler: (payload: unknown, context: AnswerContext) => unknown): void;
  answer<Payload>(
    options: AnswerOptions & { schema: Schema<Payload> },
    handler: (payload: Payload, context: AnswerContext) => unknown,
  ): void;
  answer(options: AnswerOptions, handler: (payload: unknown, context: AnswerContext) => unknown): void;
  readonly ask: Ask;

  /** Reports the state that selects the receivers of each message. It should change nothing. */
  uploadStates(handler: (message: Incoming, context: Context) => Awaitable<Upload>): void;
  /** Commits what receivers proposed: a list, or a Map when the upload has keys. */
  downloadStates<Proposed extends Proposals = string[]>(
    handler: (proposals: Proposed, context: Context) => unknown,
  ): void;

  /** Connects, and resolves once the agent has quit or been stopped. Rejects when it cannot go on. */
  run(options?: RunOptions): Promise<void>;
  /** Moves to another relay once the calling handler has finished. */
  travelTo(host: string, port: number): void;
  /** Stops the agent. What the calling handler would have sent is discarded. */
  quit(): void;
}
