import { Dna } from 'lucide-react';
import type { IdentityEntry } from '../../../../model/loom/entries.ts';
import { services } from '../../../app/services.ts';
import { Button } from '../../../ui/controls/button.tsx';
import { useLoom } from '../store.ts';
import type { TreeNode } from '../tree/tree.ts';

const firstModel = (node: TreeNode | undefined) =>
  node?.branch.nodes.find(({ kind }) => kind === 'turn')?.model;

/** Offered at the head of an agent's fork that has run with another prompt or model. */
export function KeepChange({
  node,
  identity,
  newPrompt,
}: {
  node: TreeNode;
  identity: IdentityEntry;
  newPrompt: boolean;
}) {
  const hasSource = useLoom(({ thread }) => Boolean(thread?.agent));
  const model = useLoom(() => firstModel(node));
  const { change, origin, entityId } = identity;
  const differs = change ? change.system || change.model : newPrompt || model !== firstModel(node.parent);
  if (origin.type !== 'fork' || !hasSource || !model || !differs) return null;
  return (
    <div>
      <Button small icon={Dna} onClick={() => services.keepChange(entityId)}>
        Keep this change…
      </Button>
    </div>
  );
}
