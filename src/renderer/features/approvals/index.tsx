import { ShieldQuestion } from 'lucide-react';
import { lazy } from 'react';
import { describeWaiting } from '../../../model/approvals.ts';
import { api, subscribe } from '../../app/api.ts';
import { inGroup } from '../../app/commands.ts';
import type { Feature } from '../../app/feature.ts';
import { reviewApprovals, useApprovals } from '../../shared/approvals.tsx';
import { shell } from '../../ui/shell.ts';

const ApprovalDialog = lazy(() => import('./dialog.tsx'));

function followApprovals(): void {
  subscribe(
    (options) => api.loom.watchActivity(undefined, options),
    ({ approvals }) => {
      const before = useApprovals.getState().waiting;
      const added = approvals.filter(({ id }) => !before.some((each) => each.id === id));
      if (added.length === 0 && approvals.length === before.length) return;
      useApprovals.setState({ waiting: approvals });
      if (added[0]) shell?.notify(describeWaiting(added[0]));
    },
  );
}

function Overlay() {
  const approval = useApprovals(
    ({ waiting, reviewing, postponed, answeredInPlace }) =>
      waiting.find(({ id }) => id === reviewing) ??
      waiting.find(({ id, request = '' }) => !postponed.includes(id) && !answeredInPlace.includes(request)),
  );
  return approval && <ApprovalDialog key={approval.id} approval={approval} />;
}

function Status() {
  const count = useApprovals(({ waiting }) => waiting.length);
  return (
    count > 0 && (
      <button type="button" className="status-item" onClick={() => reviewApprovals()}>
        <ShieldQuestion />
        {count} to approve
      </button>
    )
  );
}

export const feature: Feature = {
  start: followApprovals,
  status: [{ order: 59, component: Status }],
  overlays: [{ order: 90, component: Overlay }],
  commands: inGroup('Agents', [
    {
      id: 'approvals.review',
      title: 'Review what waits for approval',
      icon: ShieldQuestion,
      unavailable: () => useApprovals.getState().waiting.length === 0 && 'Nothing is waiting for approval.',
      run: () => reviewApprovals(),
    },
  ]),
};
