import type { AgentShape } from '../../../model/agents/shape.ts';
import { defaultArrowStyle } from '../../../protocol/index.ts';

/** A strand with a receiver `r0`, `r1`… on each route, and any other genes as given. */
export function strandShape(routes: string[], { genes = [], ...fields }: any = {}) {
  const receivers = routes.map((route, at) => ({
    kind: 'receiver',
    id: `r${at}`,
    name: '',
    route,
    priority: [],
  }));
  const defaults = {
    name: 'S',
    language: 'typescript',
    flow: true,
    styles: [defaultArrowStyle],
    triggers: null,
  };
  return { ...defaults, ...fields, genes: [...receivers, ...genes] };
}

export const agentShape = (...strands: AgentShape['strands']): AgentShape => ({ name: 'Agent', strands });

/** 150 states in a ring, with shortcuts, ways back, self-loops and parallel routes. */
export function tangledRoutes(): string[] {
  return Array.from({ length: 150 }, (_, at) => [
    `s${at} --> s${(at + 1) % 150}`,
    ...(at % 10 === 0 ? [`s${at} --[again]--> s${at}`, `s${at} --[also]--> s${at + 1}`] : []),
    ...(at % 15 === 0 && at > 0 ? [`s0 --[skip]--> s${at}`] : []),
    ...(at % 7 === 6 ? [`s${at} --[undo]--> s${at - 4}`] : []),
  ]).flat();
}
