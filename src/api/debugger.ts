import { eventIterator, oc, type } from '@orpc/contract';
import { z } from 'zod';
import type { AgentShape, Language } from '../model/agents/shape.ts';
import {
  AgentBreakpoint,
  type DebuggerStatus,
  type FlowActivity,
  type GeneCall,
  type MessageTimeline,
  type PeerNetwork,
} from '../model/debugger/activity.ts';
import { DebugCommand } from '../model/debugger/trace.ts';
import type { Trail } from '../model/debugger/trail.ts';
import type { Progress } from '../model/evaluation/progress.ts';
import {
  type SavedScenario,
  type ScenarioPreview,
  ScenarioRequest,
  ScenarioSource,
} from '../model/evaluation/scenario.ts';

const agent = z.object({ agent: z.string() });
const gene = agent.extend({ strand: z.string(), gene: z.string() });
/** `key` narrows the occupied states to one key's. */
const keyed = agent.extend({ key: z.string().optional() });
/** A past moment. Without it, now. */
const at = z.number().optional();

export const debuggerContract = {
  /** What a running agent reported, or a stopped one's source says. With `run`, what that run reported. */
  shape: oc.input(agent.extend({ run: z.int().optional() })).output(type<AgentShape>()),
  source: oc
    .input(gene)
    .output(type<{ file: string; line: number; language: Language; text: string } | undefined>()),
  activity: oc.input(keyed.extend({ at })).output(type<FlowActivity>()),
  watchActivity: oc.input(keyed).output(eventIterator(type<FlowActivity>())),
  calls: oc.input(gene.extend({ at })).output(type<GeneCall[]>()),
  network: oc.input(z.object({ at })).output(type<PeerNetwork>()),
  /** Of the latest `reach` messages, or all. Undefined while there are none. */
  timeline: oc
    .input(z.object({ reach: z.int().positive().optional() }))
    .output(type<MessageTimeline | undefined>()),

  /** With no `id`, of the last message that an agent acted or failed on. */
  trail: oc.input(z.object({ id: z.int().optional() })).output(type<Trail>()),
  watchTrail: oc.input(z.object({ id: z.int() })).output(eventIterator(type<Trail>())),
  messageOfTrace: oc.input(z.object({ traceId: z.string() })).output(type<{ messageId: number } | null>()),

  status: oc.output(type<DebuggerStatus>()),
  watch: oc.output(eventIterator(type<DebuggerStatus>())),
  setTracing: oc.input(z.object({ tracing: z.boolean() })),
  /** Adds it, or replaces the one with its id. It holds at once, and in later runs. */
  setBreakpoint: oc.input(AgentBreakpoint),
  /** All of them without `ids`. */
  removeBreakpoints: oc.input(z.object({ ids: z.array(z.string()).optional() })),
  command: oc.input(agent.extend({ command: DebugCommand })),

  scenario: {
    preview: oc.input(ScenarioSource).output(type<ScenarioPreview>()),
    /** Writes `scenarios/NAME.json` in the workspace. Fails with `already_exists` unless told to replace it. */
    save: oc.input(ScenarioRequest).output(eventIterator(type<Progress<SavedScenario>>())),
  },
};
