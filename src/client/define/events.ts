import type { Action } from '../../model/agents/shape.ts';

/** What a receiver returns to propose states and wake senders. */
export interface FlowEvent<Trigger extends string = string, Data = unknown> {
  readonly action: Action;
  readonly trigger: Trigger;
  readonly data: Data;
}

interface EventMaker {
  <const Trigger extends string>(trigger: Trigger): FlowEvent<Trigger, undefined>;
  <const Trigger extends string, Data>(trigger: Trigger, data: Data): FlowEvent<Trigger, Data>;
}

const maker = (action: Action) =>
  ((trigger: string, data?: unknown) => ({ action, trigger, data })) as EventMaker;

/** Proposes the route's label and target. */
export const move = maker('move');
/** Proposes the route's source. */
export const stay = maker('stay');
/** Proposes only the route's label. */
export const test = maker('test');
