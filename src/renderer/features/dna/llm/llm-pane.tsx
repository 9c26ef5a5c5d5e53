import { Undo2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { describePlace } from '../../../../base/errors.ts';
import type { GeneKey } from '../../../../model/dna/plan.ts';
import { AgentName } from '../../../ui/agent-name.tsx';
import { Button } from '../../../ui/controls/button.tsx';
import { PaneFrame } from '../genes/pane-frame.tsx';
import { change, useEditor } from '../store.ts';
import { type FoundLlmGene, iconOf } from './agents.ts';

interface LlmPaneProps {
  found: FoundLlmGene;
  title: string;
  /** The genes that the pane edits, and that Revert takes back. */
  keys: GeneKey[];
  tools?: ReactNode;
  /** A line under the pane, beside the gene's place in the source. */
  facts?: ReactNode;
  children: ReactNode;
}

/** What the open genes of an LLM agent have in common. */
export function LlmPane({
  found: { strand, agent, kind, gene },
  title,
  keys,
  tools,
  facts,
  children,
}: LlmPaneProps) {
  const plan = useEditor((editor) => editor.plan);
  const edited = keys.filter((key) => plan?.genes[key]?.value !== undefined || plan?.genes[key]?.mergedWith);
  const about = (
    <>
      <AgentName name={strand.name} />
      {agent.name.toLowerCase() !== strand.name.toLowerCase() && (
        <span className="truncate">{agent.name}</span>
      )}
    </>
  );
  const revert = edited.length > 0 && (
    <Button
      small
      variant="ghost"
      icon={Undo2}
      onClick={() => change(...edited.map((key) => ({ type: 'set', gene: key, value: null }) as const))}
    >
      Revert
    </Button>
  );
  return (
    <PaneFrame
      icon={iconOf(gene ?? { kind })}
      title={title}
      about={about}
      tools={
        <>
          {revert}
          {tools}
        </>
      }
    >
      {children}
      <footer className="dna-pane-facts row small muted">
        <span className="grow truncate">{facts}</span>
        <code className="truncate">{describePlace((gene ?? agent).where)}</code>
      </footer>
    </PaneFrame>
  );
}
