import { ArrowDown, CircleStop, Columns2, ListPlus, LoaderCircle } from 'lucide-react';
import { useLayoutEffect, useMemo, useRef, useState } from 'react';
import { plural } from '../../../../base/format.ts';
import { printable } from '../../../../base/printable.ts';
import { api } from '../../../app/api.ts';
import { useNavigation } from '../../../app/navigation.ts';
import { services } from '../../../app/services.ts';
import { Button, IconButton } from '../../../ui/controls/button.tsx';
import { ErrorNotice, Loading } from '../../../ui/feedback/notice.tsx';
import { Markdown } from '../../../ui/markdown.tsx';
import { compare, pairFor } from '../actions.ts';
import { Author, StatusBadge, statusOf } from '../badges.tsx';
import { follow, pickedNode, useLoom } from '../store.ts';
import { isHead, pathTo, type TreeNode } from '../tree/tree.ts';
import { RetryNotice } from './bodies.tsx';
import { Card } from './card.tsx';
import { Composer } from './composer.tsx';
import { Forks } from './forks.tsx';

/** How many nodes are read at first, and added each time that more are asked for. */
const PAGE = 12;

/** The conversation from the root down to the picked node. */
export function TranscriptPane() {
  const node = useLoom(pickedNode);
  const picked = useLoom((state) => state.picked);
  const error = useLoom((state) => state.error);
  const loading = useLoom(({ threadId, more }) => threadId !== undefined && more);
  const live = useNavigation(({ replayTime }) => replayTime === undefined);
  const scroller = useRef<HTMLDivElement>(null);
  // This must run before the effect by which a picked card that is too tall brings its head into view.
  useLayoutEffect(() => void scroller.current?.scrollTo({ top: 0 }), [picked]);

  if (error) return <ErrorNotice banner error={error} />;
  if (!node)
    return loading ? <Loading /> : !live && <p className="muted padded">This thread had not begun yet.</p>;
  return (
    <section className="fill" aria-label="Transcript">
      <Heading node={node} />
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <div ref={scroller} className="scroll loom-transcript" tabIndex={0}>
        <div className="loom-cards">
          <Cards key={node.branch.id} node={node} />
          {live && !node.next && <Streaming entityId={node.branch.id} />}
          <Forks node={node} />
          {node.next && <Later node={node} />}
        </div>
      </div>
      {live && !node.next && <Composer key={node.branch.id} node={node} />}
    </section>
  );
}

function Heading({ node: { id, branch } }: { node: TreeNode }) {
  const agent = useLoom(({ thread }) => thread?.agent ?? '');
  const threadId = useLoom((state) => state.threadId);
  const running = useLoom((state) => state.running);
  const tree = useLoom((state) => state.tree);
  const comparable = useMemo(() => pairFor(tree, branch) !== undefined, [tree, branch]);
  return (
    <div className="toolbar">
      <Author agent={agent} />
      {(comparable || branch.origin !== 'root') && <span className="muted truncate">{branch.name}</span>}
      <StatusBadge status={statusOf(branch, running)} />
      <span className="grow" />
      <IconButton
        icon={ListPlus}
        label="Add as a case"
        onClick={() => services.addCase({ type: 'turn', id })}
      />
      {comparable && (
        <Button variant="ghost" icon={Columns2} aria-label="Compare branches" onClick={() => compare(branch)}>
          Compare
        </Button>
      )}
      {running.length > 0 && (
        <Button variant="danger" icon={CircleStop} onClick={() => api.loom.cancel({ id: threadId })}>
          Cancel
        </Button>
      )}
    </div>
  );
}

function Cards({ node }: { node: TreeNode }) {
  const path = useMemo(() => pathTo(node), [node]);
  const [length, setLength] = useState(PAGE);
  const [root] = path;
  const hidden = path.length - length - 1;
  const latest = path.slice(Math.max(1, path.length - length));
  return (
    <>
      {root && <Card key={root.id} node={root} />}
      {hidden > 0 && (
        <button type="button" className="loom-gap link small" onClick={() => setLength(length + 2 * PAGE)}>
          {plural(hidden, 'earlier step')}
        </button>
      )}
      {latest.map((step, index) => (
        <Card key={step.id} node={step} unended={opensChild(latest[index + 1])} />
      ))}
    </>
  );
}

const opensChild = (node?: TreeNode) => node?.branch.origin === 'child' && isHead(node);

function Later({ node }: { node: TreeNode }) {
  const threadId = useLoom((state) => state.threadId);
  const { id, nodes } = node.branch;
  return (
    <button type="button" className="loom-gap link small" onClick={() => follow(id, threadId)}>
      <ArrowDown />
      {plural(nodes.length - 1 - nodes.indexOf(node), 'later step')}
    </button>
  );
}

function Streaming({ entityId }: { entityId: string }) {
  const draft = useLoom(({ drafts, tree }) =>
    drafts.find((each) => each.entityId === entityId && !tree.nodes.has(each.turnId)),
  );
  if (!draft) return null;
  const { retry, charsPerSecond } = draft;
  const [text, thinking, args] = [printable(draft.text), printable(draft.thinking), printable(draft.args)];
  return (
    <article className="loom-card" aria-label="Turn in progress" aria-busy>
      <header className="row small muted">
        <LoaderCircle className="spin" />
        <span className="grow">{text || thinking || args ? 'Writing' : 'Waiting for the model'}</span>
        {charsPerSecond !== undefined && (
          <span className="numeric">{Math.round(charsPerSecond)} characters a second</span>
        )}
      </header>
      {retry && <RetryNotice retry={retry} />}
      {thinking && !text && <p className="loom-plain muted">{thinking.slice(-600)}</p>}
      {/* Markdown is parsed whole at each delta, which a long text cannot afford. */}
      {text.length > 6000 ? <p className="loom-plain">{text}</p> : text && <Markdown text={text} />}
      {args && <p className="loom-plain mono muted">{args.slice(-2000)}</p>}
    </article>
  );
}
