import type { CantripSpec } from '../../../model/engine/cantrip.ts';

/** What a cast can touch outside its thread. An imported one brings this along from whoever made it. */
export function describeReach({
  gates,
  root,
  writeScope = [],
  allow = [],
  approve = [],
}: CantripSpec): string {
  const paths = writeScope.includes('.') ? 'all of it' : writeScope.join(', ');
  const asks = approve.includes('apply_patch') ? 'if you approve' : 'without asking';
  const change = gates.includes('apply_patch') ? `, and change ${paths} ${asks}` : '';
  return [
    root && `It can read ${root === '.' ? 'the workspace' : root}${change}.`,
    allow.length > 0 && `It can reach ${allow.join(', ')}.`,
  ]
    .filter(Boolean)
    .join(' ');
}
