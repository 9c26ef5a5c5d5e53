import { Check, GripVertical, Plus, X } from 'lucide-react';
import type { GeneView, MergePreview, StrandView } from '../../../model/dna/views.ts';
import { kindNames } from '../../shared/agent-status.tsx';
import { AgentName, hueOf } from '../../ui/agent-name.tsx';
import { Badge } from '../../ui/controls/badge.tsx';
import { Button, IconButton } from '../../ui/controls/button.tsx';
import { setDropped } from './edits.ts';
import { dragProps, useDrop } from './genes/drag.ts';
import { GeneCard, StageList } from './genes/gene-card.tsx';
import { atStage, stages } from './genes/genes.ts';
import { ParentAgentCard } from './llm/agent-card.tsx';
import { change, openDnaDialog } from './store.ts';

/** Every gene that the parents have. One dragged back here leaves the result. */
export function Parents({ preview }: { preview: MergePreview }) {
  const drop = useDrop({ gene: (key) => setDropped(key, true) });
  return (
    <section className="dna-column dna-parents fill" aria-label="Parents" {...drop}>
      <header className="dna-heading">
        <h2 className="eyebrow grow">Parents</h2>
        <Button small variant="ghost" icon={Plus} onClick={() => openDnaDialog({ type: 'parents' })}>
          Add a parent
        </Button>
      </header>
      <div className="scroll">
        {preview.strands.map((strand) => (
          <Parent key={strand.name} strand={strand} preview={preview} />
        ))}
      </div>
    </section>
  );
}

function Parent({
  strand,
  preview: { sources, strands, grafts },
}: {
  strand: StrandView;
  preview: MergePreview;
}) {
  const source = sources.find(({ id }) => id === strand.source);
  const genes = strand.genes.filter(({ parent }) => parent);
  return (
    <section className="dna-strand" aria-label={strand.name}>
      <header className="row">
        <h3 className="row grow">
          <AgentName name={strand.name} />
          <Badge>{kindNames[strand.language]}</Badge>
        </h3>
        <IconButton
          small
          icon={X}
          label={`Remove ${source?.name} from the merge`}
          disabled={sources.length < 2}
          onClick={() => change({ type: 'removeSource', value: strand.source, strands })}
        />
      </header>
      {source && source.name !== strand.name && <p className="small muted truncate">from {source.name}</p>}
      {!strand.runs && (
        <p className="row small muted">
          <span className="grow">It only gives to the others.</span>
          <Button small onClick={() => change({ type: 'runs', strand: strand.name, value: true })}>
            Run it too
          </Button>
        </p>
      )}
      {strand.asTool !== null && grafts.some(({ tool }) => tool === strand.asTool) && (
        <p className="dna-chip dna-whole" style={hueOf(strand.name)} {...dragProps('graft', strand.asTool)}>
          <span>
            <GripVertical />
            The whole of {strand.name}, as a tool
          </span>
        </p>
      )}
      {strand.llmAgents.map((agent) => (
        <ParentAgentCard key={agent.key} agent={agent} />
      ))}
      {genes.length + strand.llmAgents.length === 0 && (
        <p className="small muted">Its source shows no genes. Its code is carried whole.</p>
      )}
      {stages.map((stage) => (
        <StageList key={stage} stage={stage}>
          {atStage(genes, stage).map((gene) => (
            <ParentGene key={gene.key} gene={gene} />
          ))}
        </StageList>
      ))}
    </section>
  );
}

function ParentGene({ gene }: { gene: GeneView }) {
  const kept = gene.status !== 'dropped';
  const toggle = () => setDropped(gene.key, kept);
  return (
    <GeneCard gene={gene} side="parent" onRemove={toggle}>
      <IconButton small icon={kept ? Check : Plus} label={kept ? 'Leave out' : 'Put back'} onClick={toggle} />
    </GeneCard>
  );
}
