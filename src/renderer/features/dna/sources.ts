import { newPlan } from '../../../model/dna/plan.ts';
import type { OpenedSource } from '../../../model/dna/views.ts';
import { api } from '../../app/api.ts';
import { showView } from '../../app/navigation.ts';
import { pickFiles, readUpload } from '../../ui/transfer.ts';
import { change, openPlan, useEditor } from './store.ts';

/** Adds parents to the open merge, or starts one with them. */
function addSources(sources: OpenedSource[]): void {
  if (sources.length === 0) return;
  const { plan } = useEditor.getState();
  const ids = sources.map(({ id }) => id);
  if (plan) change({ type: 'sources', value: [...new Set([...plan.sources, ...ids])] });
  else openPlan(newPlan(childName(sources), ids));
  showView('dna');
}

export async function mergeAgent(...agents: string[]): Promise<void> {
  addSources(await Promise.all(agents.map((agent) => api.dna.openAgent({ agent }))));
}

export async function mergeFiles(files: File[]): Promise<void> {
  addSources(await Promise.all(files.map(openFile)));
}

export async function pickDnaFiles(): Promise<void> {
  await mergeFiles(await pickFiles('.json', true));
}

async function openFile(file: File): Promise<OpenedSource> {
  const { dnaBytes } = await api.app.limits();
  const bytes = await readUpload(
    file,
    dnaBytes,
    'Check that it is the right file, or raise the limit in Settings.',
  );
  return api.dna.openFile({ name: file.name, base64: bytes.toBase64() });
}

export function childName(sources: OpenedSource[]): string {
  const joined = sources.map(({ shape }) => shape.name.replace(/[^\p{L}\p{N}]/gu, '')).join('');
  if (joined === '' || joined.length > 32) return 'Merged';
  return sources.length > 1 ? joined : nextName(joined);
}

export function nextName(agent: string): string {
  const [, stem, number = '1'] = /^(.*?)(\d+)?$/.exec(agent) ?? [];
  return `${stem}${Number(number) + 1}`;
}
