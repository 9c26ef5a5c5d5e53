import pLimit from 'p-limit';
import { z } from 'zod';
import { describeError, errorInfo } from '../../base/errors.ts';
import type { Json } from '../../base/json.ts';
import { Medium } from '../../model/engine/cantrip.ts';
import { textOf } from '../../model/loom/context.ts';
import type { Blueprint } from '../config/blueprint.ts';
import type { CircleGate } from '../config/circle.ts';
import { checkIdentity } from '../config/identity.ts';
import { composeWards } from '../config/wards.ts';
import { GateError, policyError } from '../errors.ts';
import { type Gate, isDelegation, makeGate, nameOf } from '../gates/gate.ts';
import { STOPPED_FIRST } from '../run/gate-dispatcher.ts';
import type { RunScope } from '../run/scope.ts';
import type { Entity } from '../run/types.ts';
import type { EntityOptions } from './entity-options.ts';

const MAX_BATCH = 50;
const AT_ONCE = 8;

const workerPrompt = 'Another entity has handed you one task. Carry it out, then call done with the result.';

const fields = z.record(z.string(), z.unknown());
const Proposal = z.strictObject({
  intent: z.string().trim().min(1).describe('The task. The child knows nothing of your conversation'),
  context: z.unknown().optional().describe('Data for the child'),
  gates: z.array(z.string()).optional().describe('The names of its gates; yours by default'),
  wards: z
    .union([fields, z.array(fields)])
    .optional()
    .describe('Tighter limits, such as {"maxTurns": 3}'),
  llm: z.string().optional().describe('The name of another model'),
  identity: z.union([z.string(), fields]).optional().describe('Its system prompt'),
  medium: Medium.optional().describe('Yours by default'),
});
type Proposal = z.infer<typeof Proposal>;

const Batch = z.object({ requests: z.array(Proposal).max(MAX_BATCH).describe('One for each child') });

type Summon = (blueprint: Blueprint, options: EntityOptions) => Entity;

/** `call_entity` and `call_entity_batch`, bound to the run that would be the parent. */
export function delegationGatesOf(scope: RunScope, summon: Summon): Gate[] {
  async function delegate(
    blueprint: Blueprint,
    { intent, context }: Proposal,
    callId: string,
  ): Promise<Json> {
    const origin = { type: 'child', turnId: scope.turnId, callId } as const;
    const data = context as Json | undefined;
    const child = summon(blueprint, {
      origin,
      parent: scope,
      depth: scope.depth + 1,
      context: data,
      once: true,
    });
    // In the code medium the context is a variable. In a conversation it must be added to the intent.
    const inWords = data !== undefined && blueprint.circle.medium === 'conversation';
    try {
      return await child.send(inWords ? `${intent}\n\nContext:\n${textOf(data)}` : intent).answer();
    } catch (error) {
      throw new GateError('child_failed', `The child did not finish. ${describeError(errorInfo(error))}`);
    }
  }

  const one = makeGate({
    name: 'call_entity',
    description: `Hand a task to a child entity, and wait for its answer.${offers(scope.blueprint)}`,
    input: Proposal,
    onCrash: 'observe',
    run: (proposal, { callId }) => delegate(childOf(scope, proposal), proposal, callId),
  });
  const batch = makeGate({
    name: 'call_entity_batch',
    description:
      `Hand up to ${MAX_BATCH} tasks to children that work at the same time. ` +
      'Returns their answers in order, with {"error": …} for each that failed.',
    input: Batch,
    onCrash: 'observe',
    run({ requests }, { callId, signal }) {
      // Every proposal is checked before any child starts.
      const children = requests.map((proposal) => ({ proposal, blueprint: childOf(scope, proposal) }));
      return pLimit(AT_ONCE).map(children, async ({ blueprint, proposal }) => {
        if (signal.aborted) return { error: STOPPED_FIRST };
        return delegate(blueprint, proposal, callId).catch((error) => ({
          error: errorInfo(error).message,
        }));
      });
    },
  });
  return [one, batch];
}

function offers({ children: { llms = {}, grantable } }: Blueprint): string {
  const offer = (label: string, names: string[]) =>
    names.length > 0 ? ` ${label}: ${names.join(', ')}.` : '';
  return offer('Other models', Object.keys(llms)) + offer('Further gates for it', grantable.map(nameOf));
}

/** Makes a child's circle from what its parent proposed. Nothing proposed can loosen the parent's wards. */
function childOf({ blueprint: parent, llm: parentLlm }: RunScope, proposal: Proposal): Blueprint {
  const { circle, children } = parent;
  const { identity = {}, medium = circle.medium } = proposal;
  const maxDepth = (circle.wards.maxDepth ?? 1) - 1;
  const wards = composeWards(
    circle.wards,
    children.wards ?? {},
    { maxDepth },
    ...[proposal.wards ?? []].flat(),
  );
  if (medium === 'browser' && !circle.browser)
    throw policyError('medium_not_granted', 'No browser is available here.', 'Choose another medium.');

  const models = children.llms ?? {};
  if (proposal.llm !== undefined && !Object.hasOwn(models, proposal.llm)) {
    const hint = `The models are: ${Object.keys(models).join(', ') || 'none but the default'}.`;
    throw new GateError('unknown_llm', `There is no model "${proposal.llm}".`, hint);
  }
  const given = checkIdentity(typeof identity === 'string' ? { system: identity } : identity);
  // Extra fields go into the request unchecked, so a parent could use them to name another model.
  if (given.extra) throw policyError('identity_not_granted', "A child's identity cannot have `extra`.");

  const gates = proposal.gates ? grant(parent, ['done', ...proposal.gates]) : circle.gates;
  const allowed = gates.filter((gate) => wards.maxDepth !== 0 || !isDelegation(gate));
  return {
    ...parent,
    llm: (proposal.llm === undefined ? children.llm : models[proposal.llm]) ?? parentLlm,
    identity: { system: workerPrompt, ...given },
    circle: { ...circle, medium, wards, gates: allowed },
  };
}

/** The gates of those names, from the circle's own and those that its children may be given. */
function grant({ circle, children }: Blueprint, names: readonly string[]): CircleGate[] {
  const available = [...circle.gates, ...children.grantable];
  return [...new Set(names)].map((name) => {
    const gate = available.find((each) => nameOf(each) === name);
    if (gate) return gate;
    const hint = `It may have ${available.map(nameOf).join(', ')}.`;
    throw policyError('gate_not_granted', `A child cannot be given the gate "${name}".`, hint);
  });
}
