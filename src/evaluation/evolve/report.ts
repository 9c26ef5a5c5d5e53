import { plural } from '../../base/format.ts';
import { FEWEST_CHANGES } from '../../model/evaluation/comparison.ts';
import { mean, pairedTest } from '../../model/evaluation/statistics.ts';
import { formatPoints, formatScore } from '../../model/evaluation/wording.ts';
import type { GeneEffect, HeldOutScore, MemberView, Outcome } from '../../model/evolve/evolution.ts';
import { BASE, baseOf, describeChanges, UNUSED } from '../../model/evolve/space.ts';
import { formatDollars } from '../../model/loom/figures.ts';
import { keptMembers } from './breed.ts';
import { fitEstimates } from './estimates.ts';
import { costOn, type History, type Member, scoresOn } from './history.ts';

/** The verdict of a finished search. It rests on the held-out cases alone, which had no part in choosing the winner. */
export function outcomeOf(history: History): Outcome {
  const { choice, rejections } = history;
  const winner = choice?.winner ?? null;
  const unmeasured = (text: string): Outcome => ({
    verdict: 'not_measured',
    text,
    winner,
    cases: 0,
    parents: [],
  });
  const reserve =
    history.largestReserve > history.highestCallCost
      ? ` One model call needed ${formatDollars(history.largestReserve)} set aside for its longest reply, which max_tokens would lower.`
      : '';
  if (winner === null) {
    if (choice?.reason === 'budget')
      return unmeasured(`The budget ran out before a child could be tried.${reserve}`);
    return unmeasured(`No child could be tried. ${rejections[0]?.reason ?? 'No gene can vary.'}`);
  }
  const best = history.member(winner);
  const cases = (choice?.cases ?? []).filter((each) =>
    [best, ...history.parents].every(({ scores }) => scores.has(each)),
  );
  if (cases.length === 0)
    return unmeasured(
      `${best.name} did best in the search, but the budget left no room to measure it on held-out cases.${reserve}`,
    );

  const scoreOf = (member: Member, each: number) => member.scores.get(each)?.score ?? 0;
  const heldOut = (member: Member): HeldOutScore => ({
    name: member.name,
    score: mean(cases.map((each) => scoreOf(member, each))),
    errors: scoresOn(member, cases).filter(({ error }) => error !== undefined).length,
  });
  const child = heldOut(best);
  const parents = history.parents
    .map((parent) => ({
      ...heldOut(parent),
      gain: pairedTest(cases.map((each) => scoreOf(best, each) - scoreOf(parent, each))),
    }))
    .sort((a, b) => b.score - a.score);
  /** Errors may be an outage's and no fault of the agent, so a lead must also hold where the other side had none. */
  function leads(one: Member, other: Member, despiteErrors = false): boolean {
    const answered = cases.filter((each) => other.scores.get(each)?.error === undefined);
    return (despiteErrors ? [cases] : [cases, answered]).every((some) => {
      const { significant, difference } = pairedTest(
        some.map((each) => scoreOf(one, each) - scoreOf(other, each)),
      );
      return significant && difference > 0;
    });
  }
  const isBetter = history.parents.every((parent) => leads(best, parent));
  const restsOnErrors = history.parents.every((parent) => leads(best, parent, true));
  const ahead = history.parents.find((parent) => leads(parent, best));

  const against = parents.map(
    ({ name, score, gain: { difference, interval } }) =>
      `${name} ${formatScore(score)} (${formatPoints(difference)} points, 95% interval ${interval.map(formatPoints).join(' to ')})`,
  );
  const kin = parents.length > 1 ? 'its parents' : 'its parent';
  let headline = `${best.name} is no better than ${kin}, as far as the held-out cases can tell.`;
  if (isBetter) headline = `${best.name} is better than ${kin}.`;
  else if (ahead) headline = `${best.name} is worse than ${ahead.name}.`;
  else if (restsOnErrors)
    headline = `${best.name} scored above ${kin}, but that rests on a parent's errors, so it is not shown to be better.`;
  const sentences = [
    headline,
    `On ${plural(cases.length, 'held-out case')} it scored ${formatScore(child.score)}, against ${against.join(' and ')}.`,
    cases.length < FEWEST_CHANGES && `It takes at least ${FEWEST_CHANGES} to show a gain.`,
    ...[child, ...parents].map(
      ({ name, errors }) => errors > 0 && `${name} had ${plural(errors, 'error')}, scored as 0.`,
    ),
  ];
  const text = sentences.filter(Boolean).join(' ');
  return { verdict: isBetter ? 'better' : 'no_better', text, winner, cases: cases.length, child, parents };
}

/** `cases` are those of the search. */
export function memberViews(history: History, cases: number[], isRunning: boolean): MemberView[] {
  const { members, space, choice, last } = history;
  const estimate = fitEstimates(members, cases);
  const expected = members.map(({ choices }) => estimate(choices).score);
  const scoreOf = ({ id }: Member) => expected[id] ?? 0;
  const ranked = members.toSorted((a, b) => scoreOf(b) - scoreOf(a));
  const kept = keptMembers(members, cases, scoreOf);
  function statusOf(member: Member): MemberView['status'] {
    if (choice?.winner === member.id) return 'winner';
    if (isRunning && !choice && last?.type === 'began' && last.member === member.id) return 'running';
    return member.isDropped ? 'dropped' : kept.includes(member) ? 'kept' : 'passed_over';
  }
  return members.map((member) => {
    const { id, name, isParent, choices } = member;
    const scores = scoresOn(member, cases);
    const errors = scores.flatMap(({ error }) => error ?? []);
    const base = baseOf(space, choices);
    return {
      id,
      name,
      isParent,
      from: originsOf(history, member),
      base: base.name,
      changes: describeChanges(space, base.choices, choices),
      rank: ranked.indexOf(member),
      cases: scores.length,
      score: mean(scores.map(({ score }) => score)),
      errors: errors.length,
      firstError: errors[0],
      cost: costOn(member, cases),
      status: statusOf(member),
    };
  });
}

/** The members that it was bred from, and the parent whose gene it was given in a mutation. */
function originsOf({ space, members, parents }: History, { choices, from }: Member): number[] {
  const donors = choices.flatMap((choice, at) => {
    const isInherited = from.some((id) => members[id]?.choices[at] === choice);
    const isLeftOut = choice === UNUSED || space.variables[at]?.options[choice]?.isOut;
    return isInherited || isLeftOut
      ? []
      : (parents.find((parent) => parent.choices[at] === choice)?.id ?? []);
  });
  return from.length > 0 ? [...new Set([...from, ...donors])] : [];
}

/** For each case that both sides ran, how much more of `field` the first side had. It is NaN where a cost is unknown. */
function differences(
  sides: [Member[], Member[]],
  cases: number[],
  field: 'score' | 'cost',
  groupOf: (member: Member) => unknown,
): number[] {
  const groups = [...new Set(sides[0].map(groupOf))];
  return cases.flatMap((each) => {
    const gaps = groups.flatMap((group) => {
      const [ours = [], theirs = []] = sides.map((side) =>
        side
          .flatMap((member) => (groupOf(member) === group && member.scores.get(each)) || [])
          .map((run) => run[field] ?? Number.NaN),
      );
      return ours.length > 0 && theirs.length > 0 ? mean(ours) - mean(theirs) : [];
    });
    return gaps.length > 0 ? mean(gaps) : [];
  });
}

/** For each option that was tried, what it was seen to change. The best supported come first. */
export function geneEffects({ members, space }: History, cases: number[]): GeneEffect[] {
  const effects = space.variables.flatMap(({ label: gene, options }, at) => {
    const holders = options.map((_, option) => members.filter(({ choices }) => choices[at] === option));
    // A gene that is in or out is measured against being out, and any other against the first parent's.
    const out = options.findIndex(({ isOut }) => isOut);
    const usual = holders[out]?.length ? out : holders.findIndex(({ length }) => length > 0);
    // Only members with the same code are compared, or a gene would get the credit for the code that it came with.
    const groupOf = ({ choices }: Member) => at !== BASE && choices[BASE];
    return options.flatMap(({ label: option }, index): GeneEffect[] => {
      const changes = (field: 'score' | 'cost') =>
        differences([holders[index] ?? [], holders[usual] ?? []], cases, field, groupOf);
      const scores = index === usual ? [] : changes('score');
      if (scores.length === 0) return [];
      const { difference: score, significant } = pairedTest(scores);
      const cost = mean(changes('cost'));
      const against = usual === out ? undefined : options[usual]?.label;
      return [
        {
          gene,
          option,
          against,
          cases: scores.length,
          score,
          significant,
          cost: Number.isNaN(cost) ? null : cost,
        },
      ];
    });
  });
  const weight = ({ score, cases: count }: GeneEffect) => Math.abs(score) * count;
  return effects.sort((a, b) => Number(b.significant) - Number(a.significant) || weight(b) - weight(a));
}
