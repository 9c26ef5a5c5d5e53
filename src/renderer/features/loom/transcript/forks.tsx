import { plural } from '../../../../base/format.ts';
import { formatCost } from '../../../../model/loom/figures.ts';
import { StatusIcon, statusOf } from '../badges.tsx';
import { follow, useLoom } from '../store.ts';
import { continuationsOf, isHead, type TreeNode, totalsOf } from '../tree/tree.ts';

/** Lists how the forks from one point came out, so that many runs of one fork can be compared. */
export function Forks({ node }: { node: TreeNode }) {
  const tree = useLoom((state) => state.tree);
  const running = useLoom((state) => state.running);
  const threadId = useLoom((state) => state.threadId);
  const beside = node.kind === 'intent' ? continuationsOf(tree, node.parent) : [];
  const heads = [...beside, ...continuationsOf(tree, node)].filter(
    (way) => way !== node && isHead(way) && way.branch.origin === 'fork',
  );
  if (heads.length === 0) return null;
  const forks = heads.map(({ branch }) => ({
    branch,
    status: statusOf(branch, running),
    last: branch.nodes.at(-1),
  }));
  const completed = forks.filter(({ status }) => status === 'completed');
  const answers = new Set(completed.map(({ last }) => last?.ending?.digest));
  return (
    <section className="card loom-forks" aria-label="Forks from here">
      <h3 className="row small">
        <span className="grow">
          {completed.length} of {plural(forks.length, 'fork')} from here completed
        </span>
        {completed.length > 1 && (
          <span className="muted">
            {answers.size === 1 ? 'All agree' : plural(answers.size, 'different answer')}
          </span>
        )}
      </h3>
      {forks.map(({ branch, status, last }) => {
        const totals = totalsOf(branch.nodes);
        return (
          <button
            key={branch.id}
            type="button"
            className="list-row small"
            onClick={() => follow(branch.id, threadId)}
          >
            <StatusIcon status={status} />
            <b>{branch.name}</b>
            <span className="grow truncate">{last?.ending?.line ?? last?.line}</span>
            <span className="muted numeric">
              {[plural(totals.turns, 'turn'), formatCost(totals)].filter(Boolean).join(' · ')}
            </span>
          </button>
        );
      })}
    </section>
  );
}
