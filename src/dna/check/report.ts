import type { MergeFinding } from '../../model/dna/views.ts';

/** Something that a check of the source found. */
export interface Finding {
  /** Such as `unbound_name` or `route_clash`. Later versions may add kinds. */
  kind: string;
  /** An error means that code will fail; a warning, that it may not do what was meant. */
  severity: 'error' | 'warning';
  title: string;
  /** One sentence. */
  consequence: string;
  strands: string[];
  /** Each as `strand/id`. */
  genes: string[];
  where?: { file: string; line?: number };
  /** What would mend it, in words. */
  fixes: string[];
}

/** The open findings, as the library and the command line give them. A fix's change is only for the editor. */
export function reported(findings: MergeFinding[]): Finding[] {
  return findings
    .filter(({ settled }) => !settled)
    .map(({ id: _id, settled: _settled, fixes, ...finding }) => ({
      ...finding,
      fixes: fixes.filter(({ change }) => change.type !== 'accept').map(({ label }) => label),
    }));
}
