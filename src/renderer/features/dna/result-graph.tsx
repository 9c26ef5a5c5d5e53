import { useDeferredValue, useMemo, useState } from 'react';
import { splitGeneKey } from '../../../model/dna/plan.ts';
import type { MergePreview } from '../../../model/dna/views.ts';
import { parseNode, printRoute } from '../../../protocol/index.ts';
import { FlowGraph } from '../../graph/agent-flow/graph.tsx';
import { geneId } from '../../graph/agent-flow/model.ts';
import { Segmented } from '../../ui/controls/segmented.tsx';
import { attempt } from '../../ui/feedback/toast.tsx';
import { askForReceiver, askToRename } from './edits.ts';
import { findGene, groupOf } from './genes/genes.ts';
import { findLlmGene } from './llm/agents.ts';
import { AgentsGraph } from './llm/agents-graph.tsx';
import { pickGene, useEditor } from './store.ts';

const graphs = [
  { value: 'agents', label: 'LLM agents' },
  { value: 'flow', label: 'Flow' },
] as const;

/** The result's LLM agents or its flow: the one that holds the open gene, until the user picks the other. */
export function ResultGraph({ preview }: { preview: MergePreview }) {
  const picked = useEditor((editor) => editor.picked) ?? '';
  const [choice, setChoice] = useState<{ graph: 'agents' | 'flow'; picked: string }>();
  const hasAgents = preview.strands.some(({ runs, llmAgents }) => runs && llmAgents.length > 0);
  const hasFlow = preview.shape.strands.some(({ genes }) => genes.length > 0);
  const natural = hasAgents && !findGene(preview, picked) ? 'agents' : 'flow';
  const graph = hasAgents && hasFlow && choice?.picked === picked ? choice.graph : natural;
  const home = findLlmGene(preview, picked)?.strand;
  return (
    <section className="fill" aria-label="Flow of the result">
      {hasAgents && hasFlow && (
        <div className="dna-graph-switch">
          <Segmented
            label="Graph"
            value={graph}
            options={graphs}
            onChange={(next) => setChoice({ graph: next, picked })}
          />
        </div>
      )}
      {graph === 'agents' ? (
        <AgentsGraph preview={preview} strand={home?.runs ? home.name : undefined} />
      ) : (
        <ResultFlow preview={preview} />
      )}
    </section>
  );
}

/** To the flow graph, each group is a strand. */
function ResultFlow({ preview }: { preview: MergePreview }) {
  const picked = useEditor((editor) => editor.picked);
  const group = (name: string) => preview.groups.find((each) => each.name === name);
  const members = (name: string) =>
    preview.strands.filter((strand) => group(name)?.strands.includes(strand.name));

  const home = picked === undefined ? undefined : groupOf(preview, picked);
  const pickedId = Object.entries(home?.keys ?? {}).find(([, key]) => key === picked)?.[0];

  // An open gene leaves the graph less room, so it then shows only that gene's group.
  // Deferred, so that strands are laid out for the room that is left once the panes have moved.
  const only = useDeferredValue(home?.name);
  const shape = useMemo(
    () => ({
      ...preview.shape,
      strands: preview.shape.strands.filter(({ name }) => name === (only ?? name)),
    }),
    [preview, only],
  );

  function connect(name: string, from: string, to: string): void {
    const owner = members(name).find(({ states }) => states.includes(from)) ?? members(name)[0];
    const style = preview.shape.strands.find((strand) => strand.name === name)?.styles[0];
    const route = printRoute({ source: [parseNode(from)], label: [], target: [parseNode(to)], style });
    if (owner) askForReceiver(owner.name, route);
  }

  return (
    <FlowGraph
      readable
      shape={shape}
      picked={home && pickedId && geneId(home.name, pickedId)}
      colorOf={(name, id) => splitGeneKey(group(name)?.keys[id] ?? `${name}/`).strand}
      onPickGene={(name, id) => pickGene(group(name)?.keys[id])}
      onPickState={(name, state) => askToRename(members(name), state)}
      onConnect={(...edge) => void attempt(() => connect(...edge))}
    />
  );
}
