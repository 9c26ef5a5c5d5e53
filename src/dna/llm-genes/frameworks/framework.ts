// How a framework is described. An option is named by its path from the call, as in `modelSettings.temperature`,
// and spelled as TypeScript spells it. In Python it is looked up in snake case. A number is a position.

import type { Expr, Program } from '../trace/program.ts';

/** One way to make an agent, or to ask a model. Where several paths are listed, a new value gets the first. */
export interface AgentCall {
  /** The names of the function or class. With a dot, they are the last names of a method of any object. */
  names: string[];
  /** Python's parameters that may be given by position, in order. */
  positional?: string[];
  prompt?: string[];
  /** A conversation, whose system message is the prompt. */
  messages?: string[];
  model?: string[];
  sampling?: string[];
  tools?: string;
  handoffs?: string;
  /** Numbers of which a larger one allows more, and flags that forbid something when true. */
  wards?: string[];
  /** Lists of checks, each of which is a ward. */
  guardrails?: string[];
  /** Options that a provider refuses when there are no tools. */
  needTools?: string[];
  /** Options that take more than a plain value, and so are read but never added. */
  notAdded?: string[];
  /** Options that cannot be left out. Of each inner list, one must stay. */
  required?: string[][];
}

/** A call that runs an agent made elsewhere, and may bound it. */
export interface RunCall {
  names: string[];
  positional?: string[];
  /** The paths of the agent. Without them, the call is a method of the agent. */
  agent?: string[];
  wards: string[];
  /** In TypeScript, the position of the object that has the wards, by their last names. */
  optionsAt?: number;
  /** A model that is used in place of the agent's own. */
  model?: string;
}

/** A place that asks a model. `model` and `messages` are given where they are not options of the call. */
export interface Site {
  call: Expr;
  shape: AgentCall;
  model?: Expr;
  messages?: Expr;
  /** For a copy of another agent: that agent, and how the source names it. The copy has each option that it leaves out. */
  original?: { site: Site; written: string };
  /** For a site that is one step of a graph, whether a run call runs that graph. */
  isRunBy?(graph: Expr): boolean;
}

export interface Framework {
  label: string;
  /** Matches the modules that its functions are imported from. */
  modules: RegExp;
  /** For one that needs no import, matches the source of a program that may use it. */
  usedIf?: RegExp;
  /** Whose API it calls when a model's name does not say. */
  vendor?: string;
  /** A model's name may start with its vendor, when it is given as text or to one of `makers`. */
  vendorInName?: { makers: RegExp };
  agents: AgentCall[];
  runs?: RunCall[];
  /** The wards that hold where the source sets none, by their names. */
  usualWards?: Record<string, number>;
  /** The class that Python needs around the options below a path, as `module.Class`. Elsewhere a dictionary does. */
  optionClasses?: Record<string, string>;
  /** The sampling options that belong to the model's own constructor. */
  modelSampling?: string[];
  /** The methods of a model that give it tools. */
  toolBinders?: string[];
  /** The tools are an object, whose keys are their names. */
  keyedTools?: boolean;
  /** The options of a tool's decorator or constructor that name and describe it. */
  toolOptions?: { name?: string[]; description?: string[] };
  /** The options that say which of its tools an agent offers. */
  toolFilters?: string[];
  /** The options of an agent that name the tools which wait for approval, in a list or as keys. */
  approvals?: string[];
  /** The first of `approvals` is a list to which a name can be added, and from which a dropped tool's must go. */
  editsApprovals?: boolean;
  /** Whether the program stops for approval before any tool of an agent, in a way that no option of it shows. */
  pausesBeforeTools?(site: Site): boolean;
  /** The model is sent the prompt with no text around it. */
  sendsPromptAlone?: boolean;
  /** A model is given as an object, so a name cannot stand in for one that is computed. */
  needsModelObject?: boolean;
  /** The calls that run the tools which a model was given, and so need the same list. */
  toolRunners?: string[];
  /** The program runs its tools by its own code, so one cannot be added for it. */
  runsNoTools?: boolean;
  /** What makes a plain Python function a tool, as `module.name`. Without it, the function is one as it is. */
  pythonToolMaker?: string;
  /** The agent's methods that decorate a function to add a tool or a prompt. */
  decorators?: { tools: string[]; prompts: string[] };
  /** What makes a tool from a function and its decorator's options, and the options that it spells otherwise. */
  decoratedToolMaker?: { name: string; renamed: Record<string, string> };
  /** Sites that no table can describe. `known` are those that `agents` has found. */
  otherSites?(program: Program, known: Site[]): Site[];
  /** Hand-offs that are not an option of the agent. */
  otherHandoffs?(site: Site, all: Site[]): { to: Site; expr: Expr }[];
}

export const under = (path: string, names: string[]): string[] => names.map((name) => `${path}.${name}`);
