import { create } from 'zustand';
import { persist } from 'zustand/middleware';
import type { BuiltInGate, CantripSpec, Medium } from '../../../../model/engine/cantrip.ts';
import type { ModelChoice, ReasoningEffort } from '../../../../model/llm/providers.ts';

const blank = {
  intent: '',
  system: '',
  model: {} as ModelChoice,
  effort: '' as ReasoningEffort | '',
  medium: 'conversation' as Medium,
  gates: [] as BuiltInGate[],
  root: '',
  writeScope: '.',
  allow: '',
  askFirst: true,
  maxTurns: '20',
  maxTokens: '',
  maxCost: '',
  seconds: '',
  maxDepth: '',
  requireDone: false,
};
export type CastForm = typeof blank;

/** Remembered, so that neither a reload nor a visit to the settings loses what was typed. */
export const useCastForm = create(persist(() => blank, { name: 'cast', version: 1 }));

/** Kept apart, and only while the window is open: images would overflow the browser's storage. */
export const useCastImages = create(() => ({ images: [] as { name: string; url: string }[] }));

const fileGates: BuiltInGate[] = [
  'read',
  'repo_files',
  'repo_read',
  'read_text',
  'list_dir',
  'search_text',
  'apply_patch',
];

/** Which of the form's further fields its gates and medium call for. */
export function needsOf({ gates, medium }: CastForm) {
  return {
    root: gates.some((gate) => fileGates.includes(gate)),
    writeScope: gates.includes('apply_patch'),
    allow: gates.includes('fetch') || medium === 'browser',
    approval: gates.filter((gate) => gate === 'apply_patch' || gate === 'fetch'),
  };
}

export function specOf(form: CastForm): CantripSpec {
  const needs = needsOf(form);
  const list = (text: string) => text.split(',').flatMap((item) => item.trim() || []);
  const number = (text: string, scale = 1) => (text === '' ? undefined : Number(text) * scale);
  return {
    model: form.model,
    identity: { system: form.system.trim() || undefined, effort: form.effort || undefined },
    medium: form.medium,
    gates: form.gates,
    wards: {
      maxTurns: number(form.maxTurns),
      maxTokens: number(form.maxTokens),
      maxCost: number(form.maxCost),
      maxDepth: number(form.maxDepth),
      timeoutMs: number(form.seconds, 1000),
      requireDone: form.requireDone || undefined,
    },
    root: (needs.root && form.root.trim()) || undefined,
    writeScope: needs.writeScope ? list(form.writeScope) : undefined,
    allow: needs.allow ? list(form.allow) : undefined,
    approve: form.askFirst && needs.approval.length > 0 ? needs.approval : undefined,
  };
}
