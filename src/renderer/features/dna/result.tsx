import {
  ArrowDown,
  ArrowUp,
  Ellipsis,
  GripVertical,
  Keyboard,
  Merge,
  Pencil,
  Plus,
  Share2,
  Split,
  Terminal,
  X,
} from 'lucide-react';
import { splitGeneKey } from '../../../model/dna/plan.ts';
import type { GeneView, GroupView, MergePreview } from '../../../model/dna/views.ts';
import { AgentName } from '../../ui/agent-name.tsx';
import { Badge } from '../../ui/controls/badge.tsx';
import { IconButton } from '../../ui/controls/button.tsx';
import { Menu, type MenuItem } from '../../ui/controls/menu.tsx';
import { Checkbox } from '../../ui/forms/form.tsx';
import * as edits from './edits.ts';
import { dragProps, useDrop } from './genes/drag.ts';
import { GeneCard, StageList } from './genes/gene-card.tsx';
import { atStage, findGene, type PipelineStage, stages } from './genes/genes.ts';
import { ResultAgentCard } from './llm/agent-card.tsx';
import { change, pickGene } from './store.ts';

interface GroupProps {
  group: GroupView;
  preview: MergePreview;
}

/** What the merged agent will run: one pipeline for each strand, or for each fuse of strands. */
export function ResultColumn({ preview }: { preview: MergePreview }) {
  const drop = useDrop({ gene: (key) => edits.setDropped(key, false) });
  return (
    <section className="dna-column fill" aria-label="Result" {...drop}>
      <header className="dna-heading">
        <h2 className="eyebrow grow">Result</h2>
        {preview.groups.length > 1 && (
          <span
            className="small muted"
            title="Each part of the result gets the messages that the others send."
          >
            <Checkbox
              label="Parts hear each other"
              checked={preview.hearing}
              onChange={(value) => change({ type: 'hearing', value })}
            />
          </span>
        )}
      </header>
      <div className="scroll">
        {preview.groups.map((group) => (
          <Group key={group.name} group={group} preview={preview} />
        ))}
      </div>
    </section>
  );
}

function Group({ group, preview }: GroupProps) {
  const drop = useDrop({
    gene: (key) => edits.dropOnGroup(preview, group, key),
    strand: (strand) => edits.fuse(preview, [strand, ...group.strands]),
  });
  return (
    <section className="dna-strand dna-group" aria-label={group.name} {...drop}>
      <header className="row" {...dragProps('strand', group.strands[0] ?? '')}>
        <GripVertical className="muted" />
        <h3 className="row wrap grow">
          {group.strands.map((name) => (
            <AgentName key={name} name={name} />
          ))}
          {group.strands.length > 1 && (
            <Badge tone="accent" icon={Merge}>
              fused
            </Badge>
          )}
        </h3>
        <Menu items={groupActions({ group, preview })}>
          <IconButton small icon={Ellipsis} label={`Change ${group.name}`} />
        </Menu>
      </header>
      {preview.strands
        .filter(({ name }) => group.strands.includes(name))
        .flatMap(({ llmAgents }) => llmAgents)
        .map((agent) => (
          <ResultAgentCard key={agent.key} agent={agent} preview={preview} />
        ))}
      {stages.map((stage) => (
        <StageList key={stage} stage={stage}>
          {genesAt(stage, { group, preview }).map((gene) => (
            <ResultGene key={gene.key} gene={gene} group={group} preview={preview} />
          ))}
        </StageList>
      ))}
    </section>
  );
}

/** Hooks come in the order they run; overridden ones, which do not run, come last. */
function genesAt(stage: PipelineStage, { group, preview }: GroupProps): GeneView[] {
  const chained = [...group.hooks.receive, ...group.hooks.send].flatMap(
    (key) => findGene(preview, key) ?? [],
  );
  const own = preview.strands
    .filter(({ name }) => group.strands.includes(name))
    .flatMap(({ genes }) => genes);
  return atStage([...new Set([...chained, ...own])], stage).filter(({ status }) => status !== 'dropped');
}

function groupActions({ group, preview }: GroupProps): (MenuItem | 'separator')[] {
  const members = preview.strands.filter(({ name }) => group.strands.includes(name));
  const of = (strand: string) => (members.length > 1 ? ` (${strand})` : '');
  const states = [...new Set(members.flatMap((strand) => strand.states))];
  return [
    ...preview.groups
      .filter((other) => other !== group)
      .map(({ name, strands }) => ({
        label: `Fuse with ${name}`,
        icon: Merge,
        run: () => edits.fuse(preview, [...group.strands, ...strands]),
      })),
    ...members.flatMap((strand) => {
      const { name } = strand;
      return [
        members.length > 1 && {
          label: `Run ${name} side by side`,
          icon: Split,
          run: () => edits.unfuse(preview, name),
        },
        { label: `Add a receiver${of(name)}…`, icon: Plus, run: () => edits.askForReceiver(name) },
        { label: `Arguments${of(name)}…`, icon: Terminal, run: () => edits.askForArguments(strand) },
        preview.strands.some((other) => other !== strand && other.runs) && {
          label: `Only take from ${name}, and do not run it`,
          icon: X,
          run: () => change({ type: 'runs', strand: name, value: false }),
        },
        strand.readsStdin && {
          label: `Take the keyboard's input${of(name)}`,
          icon: Keyboard,
          disabled: preview.stdin === name,
          run: () => change({ type: 'stdin', value: name }),
        },
      ].filter((item) => item !== false);
    }),
    ...(states.length > 0 ? ['separator' as const] : []),
    ...states.map((state) => ({
      label: `Rename ${state}…`,
      icon: Pencil,
      run: () => edits.askToRename(members, state),
    })),
  ];
}

function ResultGene({ gene, group, preview }: GroupProps & { gene: GeneView }) {
  const isGuest = !group.strands.includes(splitGeneKey(gene.key).strand);
  const chain = edits.chainOf(group, gene);
  const place = chain.indexOf(gene.key);
  const move = (by: number) => place !== -1 && edits.moveHook(group, gene, place + by);
  const remove = () =>
    isGuest ? edits.setShared(gene, group.strands, false) : edits.setDropped(gene.key, true);
  const drop = useDrop({
    gene(key) {
      const dragged = findGene(preview, key);
      if (dragged && chain.includes(key)) edits.moveHook(group, dragged, place);
      else edits.dropOnGroup(preview, group, key);
    },
  });
  const unshared = preview.groups.filter((other) => !edits.chainOf(other, gene).includes(gene.key));

  const actions = [
    { label: 'Edit', icon: Pencil, shortcut: 'Enter', run: () => pickGene(gene.key) },
    ...(place === -1
      ? []
      : [
          {
            label: 'Run earlier',
            icon: ArrowUp,
            shortcut: 'Alt+ArrowUp',
            disabled: place === 0,
            run: () => move(-1),
          },
          {
            label: 'Run later',
            icon: ArrowDown,
            shortcut: 'Alt+ArrowDown',
            disabled: place === chain.length - 1,
            run: () => move(1),
          },
          ...unshared.map(({ name, strands }) => ({
            label: `Share with ${name}`,
            icon: Share2,
            run: () => edits.setShared(gene, strands, true),
          })),
        ]),
    { label: isGuest ? 'Stop sharing' : 'Leave out', icon: X, shortcut: 'Delete', run: remove },
  ];
  return (
    <GeneCard
      {...(place !== -1 && drop)}
      gene={gene}
      side="result"
      showStrand={isGuest || group.strands.length > 1}
      onRemove={remove}
      onMove={move}
    >
      <Menu items={actions}>
        <IconButton small icon={Ellipsis} label="Actions" />
      </Menu>
    </GeneCard>
  );
}
