import {
  ChevronDown,
  ChevronUp,
  ClipboardCheck,
  Dna,
  FileJson,
  FlaskConical,
  Plus,
  Redo2,
  Save,
  Sprout,
  Undo2,
  X,
} from 'lucide-react';
import { lazy } from 'react';
import { inGroup, type WindowCommand } from '../../app/commands.ts';
import type { Feature } from '../../app/feature.ts';
import { services } from '../../app/services.ts';
import { stepFinding } from './edits.ts';
import { KeepOverlay, keepChange, showPrompt } from './from-loom.tsx';
import { mergeAgent, pickDnaFiles } from './sources.ts';
import { closePlan, openDnaDialog, redo, undo, useEditor } from './store.ts';

const noMerge = () => !useEditor.getState().plan && 'No merge is open.';

const onMerge: Omit<WindowCommand, 'group'>[] = [
  { id: 'dna.undo', title: 'Undo the last choice', icon: Undo2, shortcut: 'Mod+Z', run: undo },
  { id: 'dna.redo', title: 'Redo the choice', icon: Redo2, shortcut: 'Mod+Shift+Z', run: redo },
  {
    id: 'dna.next-finding',
    title: 'Next to-do',
    icon: ChevronDown,
    shortcut: 'N',
    run: () => stepFinding(1),
  },
  {
    id: 'dna.previous-finding',
    title: 'Previous to-do',
    icon: ChevronUp,
    shortcut: 'P',
    run: () => stepFinding(-1),
  },
  {
    id: 'dna.trial',
    title: 'Trial run…',
    icon: FlaskConical,
    shortcut: 'T',
    run: () => openDnaDialog({ type: 'trial' }),
  },
  {
    id: 'dna.evaluate',
    title: 'Evaluate the draft…',
    icon: ClipboardCheck,
    run({ plan, preview } = useEditor.getState()) {
      if (plan) services.evaluateDraft(plan, preview?.sources.map(({ name }) => name) ?? []);
    },
  },
  {
    id: 'dna.evolve',
    title: 'Evolve a better child…',
    icon: Sprout,
    run: () => openDnaDialog({ type: 'evolve' }),
  },
  {
    id: 'dna.save',
    title: 'Save the merge…',
    icon: Save,
    shortcut: 'Mod+S',
    run: () => openDnaDialog({ type: 'save' }),
  },
  { id: 'dna.close', title: 'Close the merge, keeping its draft', icon: X, run: closePlan },
];

const commands: Omit<WindowCommand, 'group'>[] = [
  {
    id: 'dna.add',
    title: 'Add a parent to merge…',
    icon: Plus,
    shortcut: 'A',
    run: () => openDnaDialog({ type: 'parents' }),
  },
  { id: 'dna.open', title: 'Open a DNA file…', icon: FileJson, run: pickDnaFiles },
  ...onMerge.map((command) => ({ ...command, unavailable: noMerge })),
];

export const feature: Feature = {
  views: [
    {
      id: 'dna',
      title: 'DNA',
      icon: Dna,
      order: 20,
      wide: true,
      component: lazy(() => import('./view.tsx')),
    },
    {
      id: 'evolution',
      title: 'Evolution',
      icon: Sprout,
      order: 95,
      wide: true,
      transient: true,
      component: lazy(() => import('./evolve/view.tsx')),
    },
  ],
  commands: inGroup('DNA', commands, 'dna'),
  overlays: [{ order: 50, component: KeepOverlay }],
  services: { mergeAgent, showPrompt, keepChange },
};
