import type { Diagnosis } from '../../../model/agents.ts';
import type { Parts } from './parts.ts';

export async function diagnoseHost({ supervisor }: Parts): Promise<Diagnosis[]> {
  await supervisor.context.loginPath;
  return supervisor.notices;
}
