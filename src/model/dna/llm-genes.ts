import { z } from 'zod';
import { SourcePlace } from '../../base/errors.ts';
import { GeneKey, GeneValue } from './plan.ts';

/** `provider` is the provider that a cantrip names. In other frameworks the code that makes the model decides that. */
export const LlmGeneKind = z.enum(['prompt', 'model', 'provider', 'sampling', 'tool', 'ward', 'handoff']);
export type LlmGeneKind = z.infer<typeof LlmGeneKind>;

/** What the source says of one gene. */
export const LlmGeneState = z.object({
  /**
   * A prompt's text, a model's name, a setting, a tool's description, or the name of the agent that a hand-off
   * leads to. It is null where the source says nothing.
   */
  value: GeneValue.nullable(),
  /** Only running the code would tell the value, so `value` is the expression. Setting it replaces the expression. */
  computed: z.boolean(),
  /** The parts of a prompt that the code fills in, as `value` spells them. All its other braces are text. */
  placeholders: z.array(z.string()),
});
export type LlmGeneState = z.infer<typeof LlmGeneState>;

/** A gene of an LLM agent, with the plan's edits. A dropped one is as its parent has it. */
export const LlmGeneView = LlmGeneState.extend({
  key: GeneKey,
  kind: LlmGeneKind,
  /** A tool's or a setting's own name. A prompt and a model have their agent's. */
  name: z.string(),
  status: z.enum(['kept', 'dropped']),
  /** Null for a gene that the plan adds. */
  parent: LlmGeneState.nullable(),
  /** Its value in the origin, when an earlier merge or edit has changed it since. */
  ancestor: GeneValue.nullable().optional(),
  /** Where the value is written, relative to the strand's folder. */
  where: SourcePlace,
  /** Why it cannot be set, as a sentence. It is absent when it can. */
  cannotSet: z.string().optional(),
  /** Why it cannot be dropped, as a sentence. It is absent when it can. */
  cannotDrop: z.string().optional(),
  /** For a tool that the plan has grafted, the gene that it came from. */
  graftedFrom: GeneKey.optional(),
  /** For a hand-off, or an agent that is used as a tool, the key of that agent. */
  target: GeneKey.optional(),
});
export type LlmGeneView = z.infer<typeof LlmGeneView>;

/** A setting that the framework has and the source leaves out. Setting `key` adds it. */
const UnsetGene = z.object({ key: GeneKey, kind: LlmGeneKind, name: z.string() });
export type UnsetGene = z.infer<typeof UnsetGene>;

/** One place in a strand's source that asks a model. */
export const LlmAgentView = z.object({
  /** The key of its first prompt, which every agent has. Tools are grafted onto this. */
  key: GeneKey,
  name: z.string(),
  /** As people write it, such as `Pydantic AI`. */
  framework: z.string(),
  /** Whose API its code calls, such as `openai` or `anthropic`. It is null when the source does not say. */
  vendor: z.string().nullable(),
  where: SourcePlace,
  genes: z.array(LlmGeneView),
  unset: z.array(UnsetGene),
});
export type LlmAgentView = z.infer<typeof LlmAgentView>;

/** Whether a tool, or a whole parent, can be grafted onto an agent. `refusal` is a sentence, or null when it can. */
export const GraftOption = z.object({ tool: GeneKey, onto: GeneKey, refusal: z.string().nullable() });
export type GraftOption = z.infer<typeof GraftOption>;

/** What the workspace has for reaching models, by name alone. */
export interface ModelAccess {
  providers: { name: string; preset: string; model: string; hasKey: boolean }[];
  /** The provider that a cantrip gets when it names none. */
  default?: string;
  /** The variables that every agent is started with. */
  variables: string[];
}
