import type { MergePlan } from '../../model/dna/plan.ts';
import type { CaseOrigin } from '../../model/evaluation/views.ts';
import type { ThreadFilter } from '../../model/loom/threads.ts';

/** What one feature does on behalf of others. Unlike a command, a service takes arguments and is in no menu. */
export interface Services {
  /** Starts agents, asking first for trust where it is missing. */
  startAgents(names: string[]): Promise<void>;
  stopAgents(names: string[]): Promise<void>;
  /** Opens the Files view on an agent, and on `file` if that is one of its own. */
  openFile(agent: string, file?: string, line?: number): void;
  /** Adds an agent to the open merge, or starts a merge with it. */
  mergeAgent(agent: string): Promise<void>;
  /** Opens the DNA editor on the prompt that made a turn. */
  showPrompt(turn: string): Promise<void>;
  /** Offers to write a fork's prompt and model into its agent's source. */
  keepChange(fork: string): void;
  /** Opens the message log on a filter. */
  showMessages(filter: string): void;
  /** Opens the loom on a filter. */
  showThreads(filter: ThreadFilter): void;
  /** Opens the loom on a turn or an intent, with the dialog that forks it. */
  forkFrom(id: string): Promise<void>;
  /** Offers to add what was asked and answered there to an evaluation. */
  addCase(origin: CaseOrigin): void;
  /** Offers to score a draft of the DNA editor beside its parents, which have these names. */
  evaluateDraft(plan: MergePlan, parents: string[]): void;
  /** Opens the Evaluations view on the results of an evaluation of this agent, if it has one. */
  showEvaluationOf(agent: string): Promise<void>;
  /** Opens the Request view on one request, or on the latest. */
  showRequest(id?: string): void;
  /** Opens the chat, with this agent if one is named. */
  openChat(agent?: string): void;
  /** Opens the chat, and asks there as if the user had typed `text`. */
  askInChat(agent: string, text: string): Promise<void>;
  /** Opens the network, the chat and a few steps to take, on the demo's agents under the names that they got. */
  showDemo(agents: { desk: string; triage: string; billing: string; flow: string }): void;
  /** Selects a message, and scrolls its details to its trail. */
  showTrail(messageId: number): void;
  /** Leaves the past moment that the views show, if any. */
  returnToLive(): void;
}

/** Filled from each feature's `services` before the first render. */
export const services = {} as Services;
