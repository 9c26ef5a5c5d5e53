import { z } from 'zod';
import { applyPlanChange } from '../dna/changes.ts';
import { respelled } from '../dna/placeholders.ts';
import { GeneKey, MergePlan, PlanChange } from '../dna/plan.ts';

/** For each variable of a space, the number of the option that is taken, or `UNUSED`. */
export const Choices = z.array(z.number().int());
export type Choices = z.infer<typeof Choices>;

/** The choice for a variable that has no bearing on a child, such as a hook of code that it does not run. */
export const UNUSED = -1;

/** The first variable says whose code a child runs. Its options are the space's bases. */
export const BASE = 0;

const Option = z.object({
  label: z.string(),
  /** Set on the option that leaves the gene out. */
  isOut: z.boolean().optional(),
  /** For a prompt, a paragraph or a description, its whole text. */
  text: z.string().optional(),
  /** For each base, the editor's choices that give it this option. Null where it cannot have it. */
  changes: z.array(z.array(PlanChange).nullable()),
});
export type Option = z.infer<typeof Option>;

/** One thing in which children may differ. */
const Variable = z.object({
  id: z.string(),
  kind: z.enum(['base', 'prompt', 'paragraph', 'model', 'tool', 'description', 'hook', 'winner']),
  label: z.string(),
  /** When false, each child has what its base has. */
  varies: z.boolean(),
  options: z.array(Option),
  /** For each base, the gene that another text or model would be written to. Null where there is none. */
  genes: z.array(GeneKey.nullable()).optional(),
  /** For a prompt, the placeholders that each base's code fills in. */
  placeholders: z.array(z.array(z.string())).optional(),
  /** It only counts while that earlier variable has its first option, as a tool's description does while the tool is in. */
  within: z.number().optional(),
});
export type Variable = z.infer<typeof Variable>;

/** The code that children are made from: one parent's, or the draft's. */
const Base = z.object({
  name: z.string(),
  plan: MergePlan,
  /** The choices that change nothing in it. */
  choices: Choices,
});

/** All the children that a search may try. */
export const Space = z.object({ bases: z.array(Base), variables: z.array(Variable) });
export type Space = z.infer<typeof Space>;

export const baseOf = (space: Space, choices: Choices): z.infer<typeof Base> =>
  space.bases[choices[BASE] ?? 0] as z.infer<typeof Base>;

/** The nearest choices that can be carried out. One child has one such spelling, so they can be compared. */
export function normalized(space: Space, wanted: Choices): Choices {
  const base = wanted[BASE] ?? 0;
  const own = baseOf(space, wanted).choices;
  const choices: Choices = [];
  for (const [at, { options, varies, within }] of space.variables.entries()) {
    const choice = wanted[at] ?? UNUSED;
    const isUsed = within === undefined || choices[within] === 0;
    choices.push(!isUsed ? UNUSED : varies && options[choice]?.changes[base] ? choice : (own[at] ?? UNUSED));
  }
  return choices;
}

/** An option that writes `text` to a variable's gene, in every base that has the gene. */
export function optionSetting({ genes = [] }: Variable, label: string, text: string): Option {
  const changes = genes.map((gene): PlanChange[] | null =>
    gene ? [{ type: 'set', gene, value: text }] : null,
  );
  return { label, text, changes };
}

/** The text that a child has for a prompt or a description. A prompt's first option is made of its paragraphs. */
export function textOf({ variables }: Space, choices: Choices, variable: number): string {
  const text = (at: number) => variables[at]?.options[choices[at] ?? UNUSED]?.text;
  const paragraphs = variables.flatMap(({ within }, at) => (within === variable ? (text(at) ?? []) : []));
  const { placeholders = [] } = variables[variable] ?? {};
  return respelled(
    text(variable) ?? paragraphs.join('\n\n'),
    placeholders.flat(),
    placeholders[choices[BASE] ?? 0] ?? [],
  );
}

/** A child as the editor's choices. */
export function planOf(space: Space, choices: Choices): MergePlan {
  const base = choices[BASE] ?? 0;
  const { plan, choices: own } = baseOf(space, choices);
  const changes = space.variables.flatMap(({ kind, options, genes }, at): PlanChange[] => {
    const gene = genes?.[base];
    if (kind === 'prompt' && gene) {
      const value = textOf(space, choices, at);
      return value === textOf(space, own, at) ? [] : [{ type: 'set', gene, value }];
    }
    return choices[at] === own[at] ? [] : (options[choices[at] ?? UNUSED]?.changes[base] ?? []);
  });
  return changes.reduce(applyPlanChange, plan);
}

/** In what a child differs from another, as `Model: gpt-5-mini`. */
export function describeChanges({ variables }: Space, from: Choices, to: Choices): string[] {
  return variables.flatMap(({ label, options }, at) => {
    const option = options[to[at] ?? UNUSED];
    return option && to[at] !== from[at] ? [`${label}: ${option.label}`] : [];
  });
}
