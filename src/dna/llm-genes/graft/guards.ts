// A tool that waits for approval, or that a guardrail checks, must not lose that by being grafted.

import { quote, type TextEdit } from '../../edit/text.ts';
import { child } from '../../parse/syntax.ts';
import { keyOf, memberValue } from '../../parse/values.ts';
import { appended, extended, optionAdded, removed, replaced } from '../edit/members.ts';
import type { FoundGene } from '../edit/strand.ts';
import { type LlmAgent, type LlmGene, locate } from '../gene.ts';
import { toolDecorators } from '../tools.ts';
import { follow, isFunction, isObject, literalOf, textOf } from '../trace/follow.ts';
import { isList, itemsOf } from '../trace/lists.ts';
import { at, type Expr, isSame } from '../trace/program.ts';

const GUARD = /\b(\w+_approval|\w+_guardrails)\s*=(?!\s*False)/;

/** Whether a Python tool's own call or decorator guards it, or a later assignment to one of its fields. */
export function hasOwnGuard({ entry, implementation, expr }: LlmGene): boolean {
  const made = entry && follow(entry);
  const assignments = expr.program
    .search(
      '=',
      ({ type, text }) => type === 'assignment' && /^[\w.]+\.\w+\s*=/.test(text) && GUARD.test(text),
    )
    .filter((each) => {
      const owner = child(child(each.node, 'left'), 'object');
      return owner && isSame(follow(at(each, owner)), made);
    });
  const places = [
    ...(made && !isFunction(made.node) ? [made] : []),
    ...(implementation ? toolDecorators(implementation) : []),
    ...assignments,
  ];
  return places.some(({ node }) => GUARD.test(node.text));
}

/** Whether an agent's options ask for approval of a tool. It is `unknown` where only a run would tell. */
export function approvalOf({ framework, site }: LlmAgent, tool: string): 'asked' | 'unknown' | 'none' {
  const names = (framework.approvals ?? [])
    .flatMap((path) => locate(site.call, path).given ?? [])
    .flatMap(namesIn);
  if (names.includes(tool) || framework.pausesBeforeTools?.(site)) return 'asked';
  return names.includes(undefined) ? 'unknown' : 'none';
}

function namesIn(option: Expr): (string | undefined)[] {
  if (!isObject(follow(option).node)) return itemsOf(option).map(({ expr }) => textOf(expr));
  return itemsOf(option, true)
    .filter(({ expr, many }) => many || literalOf(at(expr, memberValue(expr.node))) !== false)
    .map(({ expr, many }) => (many ? undefined : keyOf(expr.node)));
}

/** Why the approval that a tool's agent asks for cannot go with it. */
export function approvalRefusal({ agent, gene }: FoundGene, onto: LlmAgent): string | undefined {
  const approval = approvalOf(agent, gene.name);
  if (approval === 'none' || approvalOf(onto, gene.name) === 'asked') return undefined;
  if (approval === 'unknown')
    return 'Its agent computes which tools wait for approval, and this may be one of them.';
  return approvalEdits(onto, gene.name)
    ? undefined
    : 'Its agent asks for approval before it runs, and this one would not. Ask for that here first, in the source.';
}

function approvalList({ framework, site }: LlmAgent): ReturnType<typeof locate> {
  const path = framework.editsApprovals ? framework.approvals?.[0] : undefined;
  return path ? locate(site.call, path) : {};
}

/** Has an agent ask for approval of one more tool. It is undefined where that cannot be written. */
export function approvalEdits(agent: LlmAgent, tool: string): TextEdit[] | undefined {
  const { given, slot } = approvalList(agent);
  const name = quote(agent.site.call.file.path, tool);
  if (!given)
    return slot?.type === 'option'
      ? optionAdded(slot.expr, slot.path, `[${name}]`, agent.framework)
      : undefined;
  if (textOf(given) !== undefined) return [replaced(given, `[${given.node.text}, ${name}]`)];
  return [isList(given) ? appended(given, name) : extended(given, name)];
}

/** Takes one of these tools off an agent's list of approvals, which may name only tools that it has. */
export function staleApprovalEdit(agent: LlmAgent, gone: string[]): TextEdit | undefined {
  const { given } = approvalList(agent);
  const stale = (given ? itemsOf(given) : []).find(({ expr }) => gone.includes(textOf(expr) ?? ''));
  return stale && removed(stale.expr);
}
