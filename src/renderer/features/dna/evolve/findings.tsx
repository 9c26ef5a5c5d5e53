import { GitBranch } from 'lucide-react';
import type { EvolutionReport, MemberView } from '../../../../model/evolve/evolution.ts';
import {
  describeEffect,
  describeOption,
  describeRuns,
  EFFECTS_CAVEAT,
  formatCostChange,
  memberStatusWords,
} from '../../../../model/evolve/wording.ts';
import { formatDollars } from '../../../../model/loom/figures.ts';
import { Badge } from '../../../ui/controls/badge.tsx';
import { Button } from '../../../ui/controls/button.tsx';
import { ErrorNotice } from '../../../ui/feedback/notice.tsx';
import { useAction } from '../../../ui/forms/use-action.ts';
import { Facts } from '../../../ui/section.tsx';
import { colourOf, lineageOf, type Picking } from './family-tree.tsx';
import { openAsDraft } from './store.ts';

export function MemberDetails({ id, members, picked, onPick }: Picking & { id: number }) {
  const member = members[picked ?? -1];
  const open = useAction(openAsDraft);
  if (!member) return <p className="muted padded">Pick a child to see what it is made of.</p>;
  const { name, isParent, status, base, changes, cost, firstError } = member;
  const ancestors = lineageOf(members, picked).slice(0, -1);
  const facts = {
    Scored: describeRuns(member),
    'Cost a case': member.cases > 0 && (cost === null ? 'Unknown' : formatDollars(cost)),
    Code: !isParent && base,
    Lineage: ancestors.length > 0 && (
      <span className="row wrap">
        {ancestors.map((each) => (
          <button key={each.id} type="button" className="link" onClick={() => onPick(each.id)}>
            {each.name}
          </button>
        ))}
      </span>
    ),
  };
  return (
    <div className="stack padded scroll">
      <div className="row">
        <h3 className="truncate">{name}</h3>
        <Badge tone={status === 'winner' ? 'accent' : 'neutral'}>
          {isParent ? 'Parent' : memberStatusWords[status]}
        </Badge>
        <span className="grow" />
        <Button small icon={GitBranch} busy={open.busy} onClick={() => open.run(id, member.id)}>
          Open as a draft
        </Button>
      </div>
      <ErrorNotice error={open.error} />
      <Facts facts={facts} />
      {changes.length > 0 && (
        <ul className="evolve-changes" aria-label={`Changes from ${base}`}>
          {changes.map((change, at) => (
            <li key={at}>{change}</li>
          ))}
        </ul>
      )}
      <ErrorNotice
        error={firstError === undefined ? undefined : { code: 'case_failed', message: firstError }}
      />
    </div>
  );
}

export function ScoreAgainstCost({ members, picked, onPick }: Picking) {
  const priced = members.filter((member): member is MemberView & { cost: number } => member.cost !== null);
  const unpriced = members.filter(({ cases, cost }) => cases > 0 && cost === null).length;
  const most = Math.max(0, ...priced.map(({ cost }) => cost));
  const note =
    unpriced > 0
      ? `${unpriced} whose cost is not known are left out.`
      : most === 0 && priced.length > 0 && 'None of them has cost anything.';
  return (
    <div className="stack padded fill">
      <h3 className="eyebrow">Score against cost</h3>
      <div className="evolve-chart small muted">
        <span className="evolve-axis numeric" data-axis="y">
          <span>100%</span>
          <span>50%</span>
          <span>0%</span>
        </span>
        <div className="evolve-plot">
          {priced.map((member) => {
            const label = `${member.name}: ${describeRuns(member)}, at ${formatDollars(member.cost)}`;
            const place = {
              left: `${most > 0 ? (96 * member.cost) / most : 0}%`,
              bottom: `${100 * member.score}%`,
            };
            return (
              <button
                key={member.id}
                type="button"
                className="evolve-dot"
                data-status={member.isParent ? 'parent' : member.status}
                style={{ ...colourOf(member), ...place }}
                title={label}
                aria-label={label}
                aria-current={member.id === picked}
                onClick={() => onPick(member.id)}
              />
            );
          })}
        </div>
        <span className="evolve-axis numeric" data-axis="x">
          <span>$0</span>
          <span>Cost a case. Squares are parents.</span>
          <span>{most > 0 && formatDollars(most)}</span>
        </span>
      </div>
      {note && <p className="small muted">{note}</p>}
    </div>
  );
}

export function GeneEffects({ effects, rejections }: Pick<EvolutionReport, 'effects' | 'rejections'>) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <div className="scroll" tabIndex={0}>
      <table className="table evolve-effects">
        <thead>
          <tr>
            <th>What each gene was seen to change, though others differed too</th>
            <th>Points</th>
            <th>Cost a case</th>
            <th>Cases</th>
          </tr>
        </thead>
        <tbody>
          {effects.map((effect, at) => (
            <tr key={at} data-significant={effect.significant}>
              <td>
                {effect.gene}: <span className="muted">{describeOption(effect)}</span>
              </td>
              <td className="numeric">{describeEffect(effect)}</td>
              <td className="numeric">{formatCostChange(effect.cost)}</td>
              <td className="numeric">{effect.cases}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <div className="stack padded small muted">
        <p>
          {effects.length > 0 ? EFFECTS_CAVEAT : 'No case has been run both with and without a gene yet.'}
        </p>
        {rejections.map((reason) => (
          <p key={reason}>A child was not run. {reason}</p>
        ))}
      </div>
    </div>
  );
}
