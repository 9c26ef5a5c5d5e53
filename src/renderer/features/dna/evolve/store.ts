import { create } from 'zustand';
import { persist } from 'zustand/middleware';
import { api } from '../../../app/api.ts';
import { showView } from '../../../app/navigation.ts';
import { openPlan, pickGene } from '../store.ts';

/** The evolution that the view shows. */
export const useShownEvolution = create(
  persist((): { id?: number } => ({}), { name: 'dna.evolution', version: 1 }),
);

export function showEvolution(id: number): void {
  useShownEvolution.setState({ id });
  showView('evolution');
}

/** The draft that was open stays among the drafts. */
export async function openAsDraft(id: number, member: number): Promise<void> {
  const plan = await api.evolve.draftOf({ id, member });
  openPlan(plan);
  const edited = Object.keys(plan.genes).filter((key) => plan.genes[key]?.value !== undefined);
  pickGene(edited.find((key) => key.includes('.prompt')) ?? edited[0]);
  showView('dna');
}
